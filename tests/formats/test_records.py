"""Game records. The files in tests/stored were written by released versions, and must stay."""

import json
from pathlib import Path

import generate
import gymnasium as gym
import pytest
from hypothesis import given, settings

from krig_env import RecordGame, Rules, play
from krig_env.formats.records import load_record, replay

STORED = sorted((Path(__file__).parents[1] / "stored").glob("record-*.json"))


def last_piles(path):
    return [games.piles() for games in replay(load_record(path))][-1]


@settings(max_examples=60)
@given(generate.games(), generate.seeds)
def test_a_recorded_game_replays_without_its_players(tmp_path, game, seed):
    more = {"seed": seed, "game": 3, "policies": "random"}
    more |= {"deal": game[1], "shuffle": seed % 4 == 1} if seed % 2 else {}
    result = play(game[0], record=tmp_path / "game.json", **more)
    assert result == play(game[0], **more)
    assert last_piles(tmp_path / "game.json") == result.piles


def test_an_env_records_a_later_episode_left_half_way(tmp_path):
    env = RecordGame(gym.make("KrigChoose-v0", opponent=lambda _, masks: masks.sum(axis=1) - 1))
    for options in (None, {"deal": [Rules().deck[::2], Rules().deck[1::2]]}, None):
        env.reset(options=options)
        for layer in range(20):
            env.step(layer % 3)
        env.save(tmp_path / "game.json")
        assert last_piles(tmp_path / "game.json") == env.unwrapped._games.piles()
    env.unwrapped.resample(0)
    with pytest.raises(ValueError, match="resample"):
        env.save(tmp_path / "game.json")
    assert load_record(tmp_path / "game.json")["layers"] == 20


def test_records_of_released_versions_replay():
    assert len(STORED) >= 3
    for path in STORED:
        assert last_piles(path) == json.loads(path.read_text())["final"]["piles"]


@pytest.mark.parametrize(
    "change",
    [{"seed": 2}, {"seed": "1"}, {"layers": 10**12}, {"slots": ["9", "9"]}, {"slots": None},
     {"rules": {"players": 9}}, {"rules": {"colour": 1}}, {"rules": []}, {"deal": [[1]]},
     {"final": None}, {"format_version": "1"}],
)  # fmt: skip
def test_a_damaged_record_is_refused(change, tmp_path, refused):
    (path := tmp_path / "game.json").write_text(
        json.dumps(json.loads(STORED[0].read_text()) | change)
    )
    assert "is damaged" in refused("replay", path)


def test_a_wrong_value_in_any_field_gets_one_line_or_does_no_harm(tmp_path, krig):
    path = tmp_path / "game.json"
    krig("play", "--deal", "A ? ... / ...", "--seed", 0, "--record", path, keys="1\n2\n")
    record = json.loads(path.read_text())
    for junk in (None, True, -1, 0.5, 2**70, "", "\0", [], [[]], [None, "\0"], {}, {"a": 1}):
        changes = [{key: junk} for key in record] + [{"players": ["human", junk]}]
        changes += [
            {part: record[part] | {key: junk}}
            for part in ("rules", "final")
            for key in record[part]
        ]
        for change in changes:
            path.write_text(json.dumps(record | change))
            code, _, err = krig("play", "--resume", path)
            assert (code, err.count("\n")) in ((2, 1), (0, 0)), change


def test_other_files_are_refused(tmp_path, refused):
    path, whole = tmp_path / "game.json", STORED[0].read_bytes()
    for content in (
        whole[:200],
        b"",
        b"[]",
        b"[" * 10**5,
        b"\xff\x00\x81",
        b'{"format_version": 1}',
    ):
        path.write_bytes(content)
        assert "is damaged" in refused("replay", path)
    path.write_text('{"format_version": 3}')
    assert "newer" in refused("replay", path)
    assert "No such file" in refused("replay", tmp_path / "none.json")


def test_a_record_saved_again_by_an_editor_still_reads(tmp_path):
    for encoding in ("utf-8-sig", "utf-16"):
        (tmp_path / "game.json").write_text(STORED[0].read_text(), encoding, newline="\r\n")
        assert load_record(tmp_path / "game.json") == load_record(STORED[0])
