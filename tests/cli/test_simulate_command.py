"""What `krig simulate` prints and writes."""

import csv
import json
import os
import shlex
from dataclasses import asdict

import pytest
from PIL import Image
from tqdm import tqdm

from krig_env import Rules, simulate


def as_json(summary):
    fields = asdict(summary)
    del fields["per_game"], fields["deals"]
    return fields


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_json_has_the_fields_of_the_summary(krig):
    words = "--players 3 --face-down 2 --variant choose --max-rounds 500 --games 1e3 --seed 1"
    code, out, err = krig("simulate", *words.split(), "--policies", "saver,top", "random", "--json")
    rules = Rules(players=3, face_down=2, variant="choose", max_rounds=500)
    expected = simulate(rules, games=1000, seed=1, policies=["saver", "top", "random"])
    assert (code, err) == (0, "")
    assert json.loads(out) == as_json(expected)


def test_compact_lengths_list_only_the_lengths_that_occurred(krig):
    _, out, _ = krig("simulate", "--games", 3, "--seed", 1, "--compact-lengths")
    compact = json.loads(out)
    summary = simulate(Rules(), games=3, seed=1, per_game=True)
    assert compact["lengths"] == [[rounds, 1] for rounds in sorted(summary.per_game["rounds"])]
    assert compact | {"lengths": summary.lengths} == as_json(summary)


def test_it_names_games_that_play_can_show(krig, tmp_path):
    words = "--games 500 --seed 3 --pickup winner_first --shuffle --deal '1 3 5 / 2 4'"
    code, out, _ = krig("simulate", *shlex.split(words), "--plot", tmp_path / "plot.png")
    longest, endless = (shlex.split(line)[1:] for line in out.splitlines() if "krig play" in line)
    rounds = out.partition("longest game took ")[2].split()[0]
    assert code == 0
    assert krig(*longest)[1].rpartition("Round ")[2].startswith(f"{rounds},")
    assert "Endless: these piles come back every" in krig(*endless)[1]
    with Image.open(tmp_path / "plot.png") as plot:
        assert plot.width > 800


def test_a_printed_command_names_a_krig_that_is_not_on_the_path(krig, monkeypatch, tmp_path):
    monkeypatch.setattr("sys.argv", ["my venv/bin/krig"])
    monkeypatch.setenv("PATH", str(tmp_path))
    quoted = "'my venv/bin/krig'" if os.name == "posix" else '"my venv/bin/krig"'
    assert f"  {quoted} play --watch" in krig("simulate", "--games", 9)[1]


def test_the_title_names_a_python_file_and_marks_one_that_sees_all_cards(krig, tmp_path):
    file = tmp_path / "peeker.py"
    source = "def policy(observations, masks):\n    return masks.sum(axis=1) - 1\n"
    file.write_text(source + "policy.observation = 'full'\n", encoding="utf-8")
    words = ["--variant", "choose", "--ranks", 4, "--games", 9, "--policies", file, "top"]
    code, out, _ = krig("simulate", *words)
    assert code == 0
    assert out.splitlines()[0].endswith("peeker.py (sees all cards) against top")


def test_flags_that_change_nothing_get_a_note(krig):
    code, _, err = krig("simulate", "--games", 9, "--policies", "striker", "top", "--shuffle")
    assert code == 0
    assert "--variant choose" in err
    assert "--deal" in err


def test_csv_has_a_line_for_each_game_whose_piles_play_it_again(krig, tmp_path):
    rules = ["--variant", "classic", "--pickup", "winner_first", "--max-rounds", 12]
    deal = ["--deal", "1 3 5 / 2 4", "--shuffle"]
    krig("simulate", "--games", 30, "--seed", 1, *rules, *deal, "--csv", tmp_path / "games.csv")

    rows = read_rows(tmp_path / "games.csv")
    assert list(rows[0]) == ["game", "end", "winner", "rounds", "wars", "pile_0", "pile_1"]
    assert [int(row["game"]) for row in rows] == list(range(30))
    assert {row["winner"] for row in rows} >= {"0", ""}
    for row in rows:
        piles = f"{row['pile_0']} / {row['pile_1']}"
        result = json.loads(krig("play", "--watch", "--json", *rules, "--deal", piles)[1])
        assert row["end"] == result["end"]
        assert row["winner"] == ("" if result["winner"] is None else str(result["winner"]))
        assert row["rounds"] == str(result["rounds"])


@pytest.mark.parametrize(
    ("games", "file", "cause"),
    [("1e13", "games.csv", "this machine has"), ("1e6", "no/such/games.csv", "no writable folder")],
)
def test_a_csv_that_cannot_be_made_is_refused_at_once(games, file, cause, refused, tmp_path):
    assert cause in refused("simulate", "--games", games, "--csv", tmp_path / file)
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_prints_and_writes_a_partial_result(krig, monkeypatch, tmp_path):
    def press_ctrl_c(bar, games):
        raise KeyboardInterrupt

    monkeypatch.setattr(tqdm, "update", press_ctrl_c)
    code, out, err = krig("simulate", "--games", "1e6", "--json", "--csv", tmp_path / "games.csv")
    summary = json.loads(out)
    assert (code, err) == (130, "")
    assert summary["partial"]
    assert 0 < summary["games"] == sum(summary["wins"]) + summary["draws"] + summary["capped"]
    assert len(read_rows(tmp_path / "games.csv")) == summary["games"]
