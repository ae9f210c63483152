"""Advice, hints, reviews and `env_at`."""

import copy
import json
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

import krig_env
from krig_env import KrigError, Rules, env_at, play, review

CHOOSE = Rules(variant="choose")


@pytest.fixture
def record(tmp_path):
    play(
        replace(CHOOSE, max_rounds=40),
        seed=1,
        policies=["random", "counter"],
        record=tmp_path / "g.json",
    )
    return tmp_path / "g.json"


@pytest.mark.parametrize("players", [2, 3])
def test_advice_is_the_same_in_games_that_the_seat_cannot_tell_apart(players):
    env = gym.make("KrigChoose-v1", players=players, opponent="counter").unwrapped
    env.reset(seed=0)
    for _ in range(20):
        env.step(env.suggest("saver"))
    twin = copy.deepcopy(env)
    twin.resample(5)
    assert twin._games.piles() != env._games.piles()
    ours, theirs = env.advise(), twin.advise()
    np.testing.assert_equal(vars(ours), vars(theirs))
    held = env.action_masks()
    assert ours.chances.sum() == pytest.approx(1)
    assert ((ours.values > 0) & (ours.values < 1)).tolist() == held.tolist()
    assert np.isnan(ours.values[~held]).all()
    assert not ours.chances[~held].any()


def test_advice_has_the_envs_slots_in_one_env_and_in_a_batch():
    as_held, in_order = (gym.make("KrigChoose-v1", sort_hand=s).unwrapped for s in (False, True))
    batch = gym.make_vec("KrigChoose-v1", 2).unwrapped
    for env in (as_held, in_order, batch):
        env.reset(seed=2)
    first, second = as_held.advise("champion"), in_order.advise("champion")
    order = first.hand.argsort(kind="stable")
    assert order.tolist() != [0, 1, 2]
    np.testing.assert_equal(vars(first[order]), vars(second))
    np.testing.assert_equal(vars(batch.advise("champion")[0]), vars(second))


def test_a_card_that_wins_the_game_is_worth_nearly_the_whole_point():
    """Only another ace would keep seat 1's last card from being taken by the ace."""
    tables = krig_env.seats_env(1, variant="choose", deal=[[14, 13, 12], [2]])
    tables.reset(seed=0)
    values = tables.advise().values
    assert values.shape == (1, 2, 3)
    assert values[0, 0].argmax() == 0
    assert values[0, 0, 0] > 0.9 > 0.5 > values[0, 1, 0]


def test_random_loses_more_in_a_choice_than_the_champion_or_counter():
    """At the same 600 positions. experiments/advice.py measures it in whole games."""
    tables = krig_env.seats_env(100, id="KrigChoose-v1")
    tables.reset(seed=0)
    tables.suggest("master")
    losses = {"champion": [], "counter": [], "random": []}
    for layer in range(100):
        if layer > 60 and layer % 13 == 0:
            advice = tables.advise()
            expected = np.nansum(advice.chances * advice.values, axis=2)
            for name, found in losses.items():
                laid = np.take_along_axis(advice.values, tables.suggest(name)[..., None], 2)[..., 0]
                found.append(np.nanmean(expected - laid))
        tables.step(tables.suggest("champion"))
    assert np.mean(losses["champion"]) < np.mean(losses["random"])
    assert np.mean(losses["counter"]) < np.mean(losses["random"])


@pytest.mark.parametrize(
    ("keywords", "adviser", "cause"),
    [
        ({"ranks": 5}, None, "krig train"),
        ({}, "counter", "no critic"),
        ({"ranks": 5}, "champion", "other rules"),
        ({"variant": "classic"}, None, "nothing to choose"),
    ],
)
def test_advice_that_cannot_be_given_is_refused(keywords, adviser, cause):
    env = gym.make("KrigChoose-v1", **keywords).unwrapped
    env.reset(seed=0)
    with pytest.raises(KrigError, match=cause):
        env.advise(adviser)


def test_a_tip_changes_nothing_and_is_the_reviews_advice(krig, tmp_path):
    outputs = []
    for name, keys in (("plain", "1\n2\n\n1\nq\n"), ("tips", "t\n1\nt\n2\n\nt\n1\nq\n")):
        words = "--seed", 2, "--opponent", "master", "--record", tmp_path / name
        outputs.append(krig("play", *words, keys=keys)[1])
    assert (tmp_path / "plain").read_text() == (tmp_path / "tips").read_text()
    values = [
        value for move in review(tmp_path / "tips").moves for value in move.values if value >= 0
    ]
    assert re.findall(r"chance to win ([\d.]+%)", outputs[1]) == [
        f"{value:.1%}" for value in values
    ]
    assert "No tip: no adviser" in krig("play", "--ranks", 5, keys="t\nq\n")[1]


@pytest.mark.parametrize("seat", [0, 1])
def test_a_review_has_the_advice_of_the_env_at_each_layer(record, seat):
    found, slots = review(record, seat), json.loads(record.read_text())["slots"][seat]
    for move in found.moves[::9]:
        advice = env_at(record, move.layer, seat, sort_hand=False).advise()
        np.testing.assert_equal([advice.chances, advice.values], [move.chances, move.values])
        assert (move.slot, move.hand) == (int(slots[move.layer]), (*filter(None, advice.hand),))
        assert move.loss == pytest.approx(
            np.nansum(advice.chances * advice.values) - move.values[move.slot]
        )
    assert found.total_loss == pytest.approx(sum(move.loss for move in found.moves))
    assert (found.moves[0].round, found.score) == (1, 0.5)


@pytest.mark.parametrize(("players", "seat"), [(2, 0), (2, 1), (3, 1)])
def test_the_env_at_a_layer_remembers_and_plays_on_as_the_game_did(players, seat, tmp_path):
    rules, shown = replace(CHOOSE, players=players, ranks=6, max_rounds=30, pickup="seat"), []

    def watcher(seen, masks):
        shown.append(seen[0].tolist())
        return np.zeros(1, int)

    watcher.observation, watcher.sort_hand = "odds", True
    policies = [watcher if i == seat else "counter" for i in range(players)]
    result = play(rules, seed=4, policies=policies, record=tmp_path / "g.json")
    env = env_at(tmp_path / "g.json", layer=9, seat=seat, opponent="counter", reward="shaped")
    assert env.fork(2, 0).step([0, 0])[0].shape == (2, len(shown[0]))
    (seen, _), layer, over = env.observe(), 9, False
    while not over:
        assert seen.tolist() == shown[layer]
        seen, _, *flags, _ = env.step(0)
        layer, over = layer + 1, any(flags)
    assert env._games.piles() == result.piles or not result.piles[seat]
    assert env.reset()[1]["rounds"] == 0


def test_the_command_prints_a_table_or_json_and_writes_a_page(record, krig, tmp_path):
    named = record.rename(tmp_path / "<script>alert(1)$&.json")
    out = krig("review", named, "--html", tmp_path / "page.html")[1]
    worst = max(review(named).moves, key=lambda move: move.loss)
    assert out.splitlines()[3].split()[:3] == ["round", str(worst.round), str(worst.layer)]
    page = (tmp_path / "page.html").read_text()
    assert "<script>alert" not in page
    assert not re.search("https?:", page)
    content = json.loads(
        krig("review", named, "--json", "--seat", 1, "--adviser", "champion")[1],
        parse_constant=pytest.fail,
    )
    assert (content["seat"], content["adviser"], content["moves"][1]["values"][2]) == (
        1,
        "champion",
        None,
    )
    assert review(named)._repr_html_().startswith("<iframe")


def test_a_classic_game_has_no_moves(tmp_path):
    play(Rules(ranks=4), seed=0, record=tmp_path / "g.json")
    found = review(tmp_path / "g.json")
    assert (found.moves, found.adviser, "nothing to choose" in str(found)) == ([], None, True)


def test_mistakes_are_refused(record, refused, monkeypatch):
    assert "seat must be" in refused("review", record, "--seat", 2)
    assert ".html" in refused("review", record, "--html", record)
    for keywords, cause in (
        ({"layer": 10**6}, "layer must"),
        ({"layer": 1, "ranks": 5}, "ranks cannot"),
    ):
        with pytest.raises(KrigError, match=cause):
            env_at(record, **keywords)
    monkeypatch.setitem(review.__globals__, "MAX_LAYERS", 10)
    assert "the limit is 10" in refused("review", record)
