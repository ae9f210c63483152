"""Game records. The files in tests/stored were written by released versions, and must stay."""

import json

import generate
import gymnasium as gym
import pytest
from helpers import STORED
from hypothesis import given, settings

from krig_env import RecordGame, Rules, play
from krig_env.formats.records import load_record, replay

STORED_RECORDS = sorted(STORED.glob("record-*.json"))
SAMPLE = STORED / "record-1-choose.json"
JUNK = [None, True, -1, 0.5, 2**70, "", "\0", "\ud800", [], [[]], [None, "\0"], {}, {"a": 1}]


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def write(path, content):
    path.write_text(json.dumps(content), encoding="utf-8")


def last_piles(path):
    *_, games = replay(load_record(path))
    return games.piles()


@settings(max_examples=60)
@given(generate.games(), generate.seeds)
def test_a_recorded_game_replays_without_its_players(tmp_path, game, seed):
    rules, deal = game
    keywords = {"seed": seed, "game": 3, "policies": "random"}
    if seed % 2:
        keywords |= {"deal": deal, "shuffle": seed % 4 == 1}

    result = play(rules, record=tmp_path / "game.json", **keywords)
    assert result == play(rules, **keywords)
    assert last_piles(tmp_path / "game.json") == result.piles


def test_the_plainest_game_is_written_as_format_2(tmp_path):
    play(Rules(), seed=0, record=tmp_path / "game.json")
    record = read(tmp_path / "game.json")
    assert record["format_version"] == 2
    assert record["rules"]["jokers"] == 0


def test_an_env_records_a_later_episode_left_half_way(tmp_path):
    def last_slot(_observations, masks):
        return masks.sum(axis=1) - 1

    path = tmp_path / "game.json"
    env = RecordGame(gym.make("KrigChoose-v0", opponent=last_slot))
    for options in (None, {"deal": [Rules().deck[::2], Rules().deck[1::2]]}, None):
        env.reset(options=options)
        for layer in range(20):
            env.step(layer % 3)
        env.save(path)
        state = env.unwrapped.get_state()
        held = [[*hand, *pile] for hand, pile in zip(state.hands, state.piles, strict=True)]
        assert last_piles(path) == held

    env.unwrapped.resample(0)
    with pytest.raises(ValueError, match="resample"):
        env.save(path)
    assert load_record(path)["layers"] == 20


def test_records_of_both_formats_replay():
    assert {read(path)["format_version"] for path in STORED_RECORDS} == {1, 2}
    for path in STORED_RECORDS:
        assert last_piles(path) == read(path)["final"]["piles"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 2}, "is damaged"),
        ({"seed": "1"}, "seed"),
        ({"seed": 2**64}, "seed"),
        ({"layers": 10**12}, "layers"),
        ({"slots": ["9", "9"]}, "slots"),
        ({"slots": None}, "slots"),
        ({"rules": {"players": 9}}, "players"),
        ({"rules": {"colour": 1}}, "colour"),
        ({"rules": []}, "rules"),
        ({"deal": [[1]]}, "deal"),
        ({"final": None}, "final"),
        ({"players": ["human", 7]}, "players"),
        ({"players": ["human"]}, "players"),
        ({"players": ["human", "top"], "sources": [None]}, "sources"),
        ({"format_version": "1"}, "format_version"),
    ],
)
def test_a_damaged_record_is_refused_with_the_field_at_fault(change, cause, tmp_path, refused):
    write(tmp_path / "game.json", read(SAMPLE) | change)
    message = refused("replay", tmp_path / "game.json")
    assert "is damaged" in message
    assert cause in message.partition("game.json")[2]


def test_a_wrong_value_in_any_field_gets_one_line_or_does_no_harm(tmp_path, krig):
    path = tmp_path / "game.json"
    krig("play", "--deal", "A ? ... / ...", "--seed", 0, "--record", path, keys="1\n2\n")
    record = read(path)

    def changes_to(junk):
        yield {"players": ["human", junk]}
        yield {"sources": [None, [junk, junk]], "players": ["human", "agent"]}
        for key in record:
            yield {key: junk}
        for part in ("rules", "final"):
            for key in record[part]:
                yield {part: record[part] | {key: junk}}

    for junk in JUNK:
        for change in changes_to(junk):
            write(path, record | change)
            code, _, err = krig("play", "--resume", path)
            assert (code, err.count("\n")) in ((2, 1), (0, 0)), change


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE.read_bytes()[:200],
        b"",
        b"[]",
        b"[" * 10**5,
        b"\xff\x00\x81",
        b'{"format_version": 1}',
        b'{"format_version": 1, "\\ud800": 1}',
    ],
    ids=["cut short", "empty", "a list", "deep", "binary", "no fields", "half a character"],
)
def test_another_kind_of_file_is_refused(content, tmp_path, refused):
    (tmp_path / "game.json").write_bytes(content)
    assert "is damaged" in refused("replay", tmp_path / "game.json")


def test_a_newer_or_a_missing_record_is_refused(tmp_path, refused):
    write(tmp_path / "game.json", {"format_version": 3})
    assert "newer" in refused("replay", tmp_path / "game.json")
    assert "No such file" in refused("replay", tmp_path / "none.json")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_record_saved_again_by_an_editor_still_reads(encoding, tmp_path):
    text = SAMPLE.read_text(encoding="utf-8")
    (tmp_path / "game.json").write_text(text, encoding=encoding, newline="\r\n")
    assert load_record(tmp_path / "game.json") == load_record(SAMPLE)
