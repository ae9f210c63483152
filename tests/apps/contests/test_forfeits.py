"""An entry that fails is left out, with its cause, and the others are ranked without it."""

import csv
import json
import threading

import pytest
from hand_ins import HIGHEST, LOWEST, SMALL, SMALL_FLAGS, contest, entry, write, zipped

import krig_env
from krig_env import KrigError, import_policy, tournament
from krig_env.apps.contests.remote_entry import frames_in

SECONDS = 1
BATCH = "def mine(observations, masks):\n    return {}\n"
FAULTY = {
    "raises": (entry("return 1 / 0"), "ZeroDivisionError: division by zero (raises.py, line 4)"),
    "exits": (entry("sys.exit(3)"), "SystemExit: 3 (exits.py, line 4)"),
    "leaves": (entry("os._exit(0)"), "crashed or exited (leaves.py, line 2)"),
    "knæk": (
        entry("import faulthandler", "faulthandler._sigsegv()"),
        "crashed or exited (knæk.py, line 5)",
    ),
    "forks": (
        entry("os.name == 'posix' and os.fork() == 0 and time.sleep(600)", "os._exit(0)"),
        "crashed or exited (forks.py, line 2)",
    ),
    "løkke": (entry("while True: pass"), "limit of 1 seconds (løkke.py, line 4)"),
    "holds": (entry("sum(range(10**15))"), "limit of 1 seconds (holds.py, line 2)"),
    "asks": (entry("return int(input())"), "EOFError"),
    "answers": (entry("return 14"), "returned 14"),
    "slots": (BATCH.format("[9] * len(masks)"), "slots are 0 to 2, but row 0 is 9 (slots.py"),
    "words": (
        BATCH.format("'top'"),
        "a slot or probabilities for each game, not 'top'",
    ),
    "missing": (
        entry("open(os.path.abspath('table.csv'))"),
        "directory: 'table.csv' (missing.py, line 4)",
    ),
    "typo": ("\ndef mine(view:", "(typo.py, line 2)"),
    "forgot": ("from _starter import mine as baseline\ndef mine(view): ...", "lacks its decorator"),
    "rival": (
        "import krig_env\nrival = krig_env.load_policy('champion')\n" + BATCH.format(0),
        "rival.py has rival, mine, and",
    ),
    "borrows": (entry("return 0", above="import al"), "only helpers come along, so call it _al"),
    "other_rules": (
        "import krig_env\n@krig_env.batch_policy(env='KrigChoose-v1')\n" + BATCH.format(0),
        "make it for the rules that are played here, since it has other rules: ranks=13 (here 5)",
    ),
    "enum": (
        "import enum\n" + BATCH.format(0) + "mine.observation = enum.Enum('Kind', 'table').table",
        "it.observation must be one of",
    ),
    "surrogate": (entry("raise OSError('\\udce6')"), "OSError: \\udce6 (surrogate.py, line 4)"),
    "peeks": (BATCH.format(0) + "mine.observation = 'full'", "sees all cards"),
}


@pytest.fixture(scope="module")
def standings(tmp_path_factory):
    files = {f"{name}.py": text for name, (text, _) in FAULTY.items()}
    files |= {"_starter.py": HIGHEST, "al.py": HIGHEST, "bo.py": LOWEST}
    files["torn.zip"] = zipped({"net.safetensors": "x"})
    folder = write(tmp_path_factory.mktemp("entries"), files)
    return contest(folder, "top", "champion", seconds=SECONDS)


@pytest.mark.parametrize("name", FAULTY)
def test_a_forfeit_gives_its_cause_and_its_line(standings, name):
    assert FAULTY[name][1] in standings.forfeits[name]


def test_a_forfeit_names_its_match(standings):
    assert standings.forfeits["løkke"].endswith(", in its match against al")
    assert "match" not in standings.forfeits["typo"]


def test_damaged_weights_and_a_policy_for_other_rules_forfeit(standings):
    assert standings.forfeits["torn"].startswith("torn.zip/net.safetensors is damaged")
    assert "ranks" in standings.forfeits["champion"]


def test_the_others_are_ranked_as_if_those_had_not_entered(standings):
    alone = tournament(SMALL, {"al": "highest", "bo": "lowest", "top": "top"}, games=20, seed=0)
    assert (standings.ranking, standings.scores) == (alone.ranking, alone.scores)
    assert "raises forfeits: ZeroDivisionError" in str(standings)


def test_a_function_gets_a_process_too_and_keeps_its_state():
    seen = []
    lock = threading.Lock()

    def counting(observations, masks, state):
        seen.append(1)
        state += 1
        return state[:, 0].astype(int) % masks.sum(axis=1).clip(1)

    counting.state_size = 1
    good = {"counting": counting, "mixed": krig_env.simple_policy(lambda view: [0.5, 0.5, 0])}
    bad = {"divides": lambda observations, masks: 1 / 0, "locked": lambda o, m: lock.acquire()}
    calls = []

    standings = tournament(
        SMALL,
        good | bad,
        games=20,
        seed=0,
        forfeit=True,
        workers=1,
        progress=lambda done, total: calls.append((done, total)),
    )

    assert seen == []
    assert standings.scores == tournament(SMALL, good, games=20, seed=0).scores
    assert "ZeroDivisionError" in standings.forfeits["divides"]
    assert "cannot be sent" in standings.forfeits["locked"]
    assert calls == sorted(calls)
    assert calls[-1] == (120, 120)


@pytest.mark.parametrize(("fault", "kind"), [("raises", ZeroDivisionError), ("exits", KrigError)])
def test_without_forfeit_an_error_names_the_entrant(fault, kind, tmp_path):
    policy = import_policy(write(tmp_path, {"bo.py": FAULTY[fault][0]}) / "bo.py")
    with pytest.raises(kind, match="entrant Bo"):
        tournament(SMALL, {"Al": "top", "Bo": policy}, games=2)


def test_typed_files_are_kept_apart_and_the_first_error_ends_the_tournament(krig, tmp_path):
    files = {
        "al.py": entry("return 0", above="sys.meddled = True\nprint('hello')"),
        "bo.py": entry("return sys.meddled"),
    }
    write(tmp_path, files)
    code, out, err = krig("tournament", tmp_path / "al.py", tmp_path / "bo.py", *SMALL_FLAGS)
    assert (code, out) == (2, "")
    assert "hello" in err
    assert "bo.py: AttributeError" in err


FLOODS = "os.write(1, b'x' * 10_000)", "assert os.fstat(1).st_size < 200_000, 'it fills the disk'"


def test_the_command_ranks_a_folder_and_writes_its_files(krig, tmp_path):
    files = {
        "=cmd.py": entry("print('hi'); os.write(1, b'ho\\n')", "return view.highest"),
        "a/agent.py": LOWEST,
        "b.zip": zipped({"agent.py": entry(*FLOODS, "return 0")}),
        "c.ipynb": "{}",
        "raises.py": entry("print('last words', end='')", "return 1 / 0"),
    }
    folder = write(tmp_path / "in", files)
    before = sorted(folder.rglob("*"))
    kept = tmp_path / "kept"
    more = "--csv", tmp_path / "r.csv", "--record", kept, "--json", "--workers", 1
    code, out, err = krig("tournament", folder, *SMALL_FLAGS, *more)

    result = json.loads(out)
    same = tournament(SMALL, {"=cmd": "highest", "a": "lowest", "b": "top"}, games=20, seed=0)
    assert (code, err, result["scores"]) == (0, "", same.scores)
    assert (list(result["forfeits"]), list(result["skipped"])) == (["raises"], ["c.ipynb"])
    assert sorted(folder.rglob("*")) == before

    rows = list(csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines()))
    *ranked, forfeit, skipped = rows
    assert [row["name"] for row in ranked] == [one.name.replace("=", "'=") for one in same.ranking]
    scores = [line.score for line in same.ranking]
    assert [float(row["score"]) for row in ranked] == pytest.approx(scores, abs=1e-6)
    played = {"'=cmd.py:mine", "a/agent.py:mine", "b.zip/agent.py:mine"}
    assert {row["played"] for row in ranked} == played
    assert [row["status"] for row in rows] == ["ranked"] * 3 + ["forfeit", "skipped"]
    assert (forfeit["name"], forfeit["reason"]) == ("raises", result["forfeits"]["raises"])
    assert (skipped["name"], skipped["reason"]) == ("c.ipynb", result["skipped"]["c.ipynb"])

    printed = {path.stem: path.read_text("utf-8") for path in (kept / "printed").iterdir()}
    assert printed.keys() == {"_cmd", "b", "raises"}
    assert printed["_cmd"].startswith("--- against a ---\nhi\nho\n")
    assert "last words" in printed["raises"]
    assert "the rest is cut" in printed["b"]

    assert len(list((kept / "games").iterdir())) == 3 * 2 * 2  # pairs, seats, deals
    krig_env.play(SMALL, policies=["top", "lowest"], seed=0, game=1, record=tmp_path / "g.json")
    played = json.loads((tmp_path / "g.json").read_text("utf-8"))
    recorded = json.loads((kept / "games/b-vs-a-2.json").read_text("utf-8"))
    assert recorded["final"] == played["final"]
    assert krig("replay", kept / "games/b-vs-a-2.json")[0] == 0


def test_an_entrant_with_no_opponent_left_has_its_row_too(krig, tmp_path):
    krig("tournament", "top", "champion", "--forfeit", *SMALL_FLAGS, "--csv", tmp_path / "r.csv")
    rows = csv.DictReader((tmp_path / "r.csv").read_text("utf-8-sig").splitlines())
    statuses = {row["name"]: row["status"] for row in rows}
    assert statuses == {"top": "unranked", "champion": "forfeit"}


def test_bad_settings_are_refused_before_any_game(refused, tmp_path):
    folder = write(tmp_path, {"al.py": LOWEST, "bo.py": LOWEST, "_old/games/a.json": ""})
    assert "seconds must be" in refused("tournament", folder, "--seconds", 0)
    assert "not a folder" in refused("tournament", folder, "--record", folder / "al.py")
    assert "not empty" in refused("tournament", folder, "--record", folder / "_old")


def test_a_windows_path_in_a_crash_is_read_whole():
    stack = r"""
  File "C:\Users\bj\xf8rn\temp\new\u\_net.py", line 7 in pick
  File "C:\Python\Lib\threading.py", line 9 in run
"""
    path = r"C:\Users\bjørn\temp\new\u\_net.py"
    assert frames_in(stack, [path]) == [(path, 7)]
