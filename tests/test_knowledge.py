"""What a seat knows: nothing hidden leaks, the notes are true, and `resample` keeps to them."""

import copy
import random
from collections import Counter
from dataclasses import asdict

import generate
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules
from krig_env.engine.games import Games


def all_cards(games):
    scene = games.scene(reveal=True)
    return sum(games.piles(), [laid.card for laid in scene.table if scene.taker is None])


def assert_notes_are_true(games, observer):
    notes, game = games.notes[0, observer], games.state[0]
    for seat, cards in enumerate(games.piles()):
        hand = game["hand"][seat] * (seat != observer)  # another's hand is known in no sure order
        starts = [0] + [i for i in range(max(hand, 1), len(cards)) if not notes["joined"][seat, i]]
        for start, end in zip(starts, [*starts[1:], len(cards)], strict=True):
            noted = [card for card in notes["card"][seat, start:end].tolist() if card]
            assert not Counter(noted) - Counter(cards[start:end])
        assert not notes["joined"][seat, len(cards) :].any()
    own = game["hand"][observer]
    assert notes["card"][observer, :own].tolist() == games.piles()[observer][:own]
    for i in range(game["table_size"]):
        assert notes["table"][i] in (0, game["table"][i] & 127)


@settings(max_examples=400)
@given(generate.rules(), generate.seeds, st.sampled_from([0, 0, 5]))
def test_the_notes_are_never_wrong_also_if_begun_late(rules, seed, begin):
    games = Games(rules)
    games.seat(["random"] * rules.players)
    games.start_one(seed, 0)
    for _ in range(begin):
        games.step()
    games.keep_notes()
    while not games.state["end"][0]:
        games.step()
        for observer in range(min(3, rules.players)):
            assert_notes_are_true(games, observer)


@settings(max_examples=150)
@given(generate.rules(), st.integers(0, 2**32))
def test_games_that_look_alike_give_the_same_observations_and_advice(rules, seed):
    """Many games on a small deck differ only in hidden cards: other seats' hands, face-down
    cards, the order of a pickup, the cards set aside. Group them by all that seat 0 has seen."""
    size, groups = 60, {}
    rules = Rules(**asdict(rules) | {"ranks": 3, "suits": rules.players + 1})
    games = Games(rules, size, observation="memory")
    games.seat(["top"] + ["random"] * (rules.players - 1))
    games.start(np.arange(size), 0, 0)
    dice = np.random.default_rng(seed)
    games.state["chance"], games.state["dice"] = dice.integers(1, 2**63, (size, 2)), range(size)
    for row in range(size):  # swap two cards that seat 0 has not seen
        seats, places = dice.integers(rules.players, size=2), [games.state["count"][0, 0] - 1] * 2
        if not (0 in seats and places[0] < rules.slots):
            games.state["cards"][row, seats, places] = games.state["cards"][
                row, seats[::-1], places
            ]
    histories = [() for _ in range(size)]
    for _ in range(12):
        shown = [*games.observe(0), games.observe(0, "table")[0], games.suggest("counter")]
        for row in range(size):
            histories[row] += (games.scene(row),)
            told = [array[row].tolist() for array in shown]
            assert groups.setdefault(histories[row], told) == told
        games.step()


@pytest.mark.parametrize("observation", ["table", "memory"])
@pytest.mark.parametrize("pickup", ["shuffled", "winner_first", "side_pile", "high_first"])
@pytest.mark.parametrize("variant", ["classic", "choose"])
def test_a_face_down_card_stays_unknown_to_the_seat_that_wins_it(observation, pickup, variant):
    def steps(down, last):
        deal = [[9, 2, 14, 8, 8, 8, 7, 7, 7], [9, down, 5, 4, 4, 4, 6, 6, last]]
        env = gym.make("Krig-v0", variant=variant, observation=observation, pickup=pickup)
        return [env.reset(seed=0, options={"deal": deal})] + [env.step(0) for _ in range(5)]

    assert data_equivalence(steps(3, 13), steps(13, 3), exact=True)


def test_memory_holds_what_was_seen():
    deal = [[9, 2, 14, 8, 8, 8], [9, 3, 5, 10, 4, 4]]
    env = gym.make("KrigChoose-v0", observation="memory", deal=deal)
    env.reset(seed=0)
    for _ in range(4):
        seen = env.step(0)[0]
    fields = env.unwrapped.observation_fields
    own, other = (
        np.repeat(range(2, 15), row)
        for row in np.rint(seen[fields["known"]] * 4).astype(int).reshape(2, 13)
    )
    assert own.tolist() == [2, 5, 8, 8, 9, 9, 14]  # not the 3, which it won face down
    assert other.tolist() == [8, 10]
    assert (seen[fields["unseen"]] * 4).tolist() == [3, 4, 4, 3, 4, 4, 1, 2, 3, 4, 4, 4, 3]


@settings(max_examples=150)
@given(generate.rules(), generate.seeds, st.sampled_from(["table", "memory", "full"]))
def test_resample_keeps_the_observation_and_every_card(rules, seed, observation):
    env = gym.make("Krig-v0", **asdict(rules), observation=observation, opponent="counter")
    games, dice = env.unwrapped._games, random.Random(seed)
    seen, info = env.reset(seed=seed)
    while "end" not in info:
        before = games.scene(), games.observe(0, "memory")[0].tolist()
        env.unwrapped.resample(dice.randrange(100))
        assert games.observe(0)[0][0].tolist() == seen.tolist()
        assert games.observe(0, "memory")[0].tolist() == before[1]
        assert games.scene() == before[0]
        assert len(all_cards(games)) == rules.deck_size // rules.players * rules.players
        assert not Counter(all_cards(games)) - Counter(rules.deck)
        for observer in range(2):
            assert_notes_are_true(games, observer)
        seen, *_, info = env.step(dice.randrange(rules.slots))


def test_resample_depends_on_its_seed_and_not_on_the_hidden_cards():
    def redealt(deal, seed):
        env = gym.make("KrigChoose-v0", deal=deal).unwrapped
        env.reset(seed=sum(deal[1][1:3]))
        env.step(0)
        clone = copy.deepcopy(env)
        clone.resample(seed)
        assert env._games.piles()[1][:2] == deal[1][1:3]
        return clone._games.piles()

    one, other = [[9, 2, 3, 4, 5], [6, 7, 8, 10, 11]], [[9, 2, 3, 11, 7], [6, 14, 14, 5, 13]]
    deals = [redealt(one, seed) for seed in range(30)]
    assert deals == [redealt(other, seed) for seed in range(30)]
    assert len({str(deal) for deal in deals}) > 25
    assert all(deal[0][:2] == [2, 3] and sorted(deal[0][-2:]) == [6, 9] for deal in deals)
