"""What a seat knows: nothing hidden leaks, the notes are true, and `resample` keeps to them."""

import copy
import random
from collections import Counter
from dataclasses import asdict, replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from belief_checks import all_cards, assert_beliefs_are_true
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules
from krig_env.core.pickups import PICKUPS, reads
from krig_env.engine import OBSERVATIONS, SCRIPTS, Games, ObservationSpec
from krig_env.engine import games as games_module

REMEMBERING = [kind for kind in OBSERVATIONS if ObservationSpec(kind).remembers]


@settings(max_examples=200)
@given(generate.rules(), generate.seeds, st.sampled_from([0, 0, 5]))
def test_the_notes_and_their_totals_are_never_wrong_also_if_begun_late(rules, seed, begin):
    games = Games(rules)
    games.seat(["random"] * rules.players)
    games.start(seed, 0)
    for layer, _ in enumerate(games.run_to_end()):
        if layer >= begin:
            games.remember()
            for observer in range(min(3, rules.players)):
                assert_beliefs_are_true(games, observer)


def told(games):
    """All that seat 0 of each game is told, but for its scene."""
    kinds = [
        ObservationSpec(kind, sort) for kind in ("table", *REMEMBERING) for sort in (False, True)
    ]
    arrays = [array for obs_spec in kinds for array in games.observe(0, obs_spec)]
    return np.hstack([*arrays, *map(games.suggest, SCRIPTS)]).round(6)


def leaks(rules, seed, size=60):
    """Many games on a small deck differ only in hidden cards: other seats' hands, face-down cards,
    the order of a pickup, the cards set aside. Those that have looked alike must be told alike."""
    games, groups, dice = Games(rules, size, watched=1), {}, np.random.default_rng(seed)
    games.seat(["random"] * (rules.players - 1))
    games.remember()
    games.start(seed, 0)
    state = games._state
    state["chance"] = dice.integers(1, 2**63, (size, 2))
    for row in range(size):  # swap two cards that seat 0 has not seen
        seats, places = (
            dice.integers(rules.players, size=2),
            dice.integers(state["count"][0, 0], size=2),
        )
        if not ((seats == 0) & (places < rules.slots)).any():
            state["cards"][row, seats, places] = state["cards"][row, seats[::-1], places[::-1]]
    histories, active = [() for _ in range(size)], np.ones(size, bool)
    for _ in range(10):
        for row, shown in enumerate(told(games).tolist()):
            histories[row] += (games.scene(row),)
            if active[row] and groups.setdefault(histories[row], shown) != shown:
                return True
        active &= games.step(np.zeros(size, int)).active
    return False


def pickup_leaks(pickup):
    both = (Rules(ranks=3, suits=3, pickup=pickup, variant=v) for v in ("classic", "choose"))
    return any(leaks(rules, seed) for rules in both for seed in range(8))


@settings(max_examples=60)
@given(generate.rules(), st.integers(0, 2**32))
def test_games_that_look_alike_give_the_same_observations_and_advice(rules, seed):
    assert not leaks(replace(rules, ranks=3, suits=rules.players + 1), seed)


@pytest.mark.parametrize("pickup", PICKUPS)
def test_no_pickup_leaks_a_hidden_card(pickup):
    assert not pickup_leaks(pickup)


@pytest.mark.parametrize("pickup", [name for name in PICKUPS if "card" in reads(name)])
def test_the_test_for_leaks_fails_if_the_notes_are_not_told_that_a_pickup_reads_cards(
    pickup, monkeypatch
):
    def careless(*arguments, right=games_module.make_params):
        (setup := right(*arguments))["peeks"] = 0
        return setup

    monkeypatch.setattr(games_module, "make_setup", careless)
    assert pickup_leaks(pickup)


@pytest.mark.parametrize("observation", ["table", *REMEMBERING])
@pytest.mark.parametrize("pickup", PICKUPS)
@pytest.mark.parametrize("variant", ["classic", "choose"])
def test_a_face_down_card_stays_unknown_to_the_seat_that_wins_it(observation, pickup, variant):
    def steps(down, last):
        deal = [[9, 2, 14, 8, 8, 8, 7, 7, 7], [9, down, 5, 4, 4, 4, 6, 6, last]]
        env = gym.make("Krig-v0", variant=variant, observation=observation, pickup=pickup)
        return [env.reset(seed=0, options={"deal": deal})] + [env.step(0) for _ in range(8)]

    assert data_equivalence(steps(3, 13), steps(13, 3), exact=True)


@pytest.mark.parametrize(("script", "habit"), [("top", 0), ("highest", 1), ("lowest", 2)])
def test_habits_single_out_how_a_seat_opens(script, habit):
    """Each starts at 0.9, also in a game that is dealt anew, so those are left out. `top` is the
    slowest to be doubted in another seat: either card of a shuffled pair may have been on top."""
    envs = gym.make_vec("KrigChoose-v0", 200, observation="memory", opponent=script)
    where, first_game = envs.observation_fields["habits"], np.ones(200, bool)
    assert envs.reset(seed=0)[0][:, where] == pytest.approx(0.9)
    for _ in range(70):
        seen, _, over, *_ = envs.step(envs.suggest(script))
        first_game &= ~over
    for habits in seen[first_game, where].reshape(-1, 2, 3).swapaxes(0, 1):  # its own, the other's
        assert (habits[:, habit] >= 0.9).all()  # a true habit is never doubted more
        assert np.delete(habits.mean(axis=0), habit).max() < 0.8


def test_one_opening_moves_each_habit_by_its_rate():
    env = gym.make("KrigChoose-v0", observation="memory", deal=[[5, 9, 2, 3], [4, 4, 4, 4]])
    env.reset(seed=0)
    own = env.step(1)[0][env.observation_fields["habits"]][:3]  # not its top, but its highest
    assert own == pytest.approx([0.9 * 0.94, 1 - 0.1 * 0.94, 0.9 * 0.94])


def test_the_odds_field_by_field():
    """Seat 0 holds 5 4 and the won 2 5. The other holds an unseen 2 and 3, and the won 3 4."""
    deal = [[5, 3, 5, 4], [2, 4, 3, 2]]
    env = gym.make("KrigChoose-v1", ranks=4, suits=2, hand=2, deal=deal, sort_hand=False)
    env.reset(seed=0)
    seen = [env.step(0) for _ in range(2)][-1][0]
    odds = {name: seen[where] for name, where in env.observation_fields.items()}
    two, three, four, five = (np.arange(1, 5) / 4) ** 6
    total = 2 * (two + three + four + five)
    assert odds["shares"] * total == pytest.approx([2 * five + four + two, two + 2 * three + four])
    assert odds["worths"] == pytest.approx([five, four, (two + three) / 2, (two + three) / 2])
    assert odds["matchups"].tolist() == [1] * 4
    seen = [env.step(0) for _ in range(2)][-1][0]  # now it holds 2 5, and the other 3 4
    edges = seen[env.observation_fields["edges"]].reshape(2, 3)
    assert sorted(edges.tolist()) == [[-1, -1, -1], [1, 1, 1]]


def test_edges_tell_the_lowest_card_from_the_highest_in_a_shuffled_hand():
    env = gym.make("KrigChoose-v1", hand=2, deal=[[3, 6, 6, 7], [9]], pickup="shuffled")
    env.reset(seed=0)
    seen = env.step(0)[0]  # the other holds the 3 and the 9 in some order, against a 6
    where = env.observation_fields
    assert seen[where["matchups"]].tolist() == [0, 0, 0, 0]
    assert seen[where["edges"]].tolist() == [1, 0, -1, 0, 0, 0]


def test_a_streak_grows_until_its_habit_is_broken_once():
    deal = [[9, 5, 2, 13, 12, 11, 3, 3], [4] * 4 + [6] * 4]
    env = gym.make("KrigChoose-v0", observation="outlook", deal=deal)
    env.reset(seed=0)
    streaks = [env.step(slot)[0][env.observation_fields["streaks"]][:3] for slot in (0, 0, 0, 2, 0)]
    assert streaks[1] == pytest.approx([1 - 0.94**2, 1 - 0.94**2, 0], abs=1e-6)  # top and highest
    assert not np.any(streaks[3:])


def outlook_of(worlds):
    """Some fields of seat 0's outlook, from each world's real cards. Worlds are the last axis."""
    state, seats = worlds._games._state, range(worlds.rules.players)
    cards = np.take_along_axis(state["cards"], (state["top"][..., None] + np.arange(52)) % 64, 2)
    piles = [(cards[:, seat, : state["count"][0, seat]] - 1) / 13 for seat in seats]
    hands = [piles[seat][:, : state["hand"][0, seat]] for seat in seats]
    nexts = [piles[seat][:, state["hand"][0, seat] :][:, :3] for seat in seats]
    shares = [(pile[..., None] == np.arange(1, 14) / 13).sum(1) / 4 for pile in piles]
    own = [*np.sort(hands[0][0]), -1, -1][:3]

    def spread(hand):
        high, low = hand.max(1), hand.min(1)
        return [high, high**6, low, low**6, (hand**6).sum(1) / 3]

    def ties(hand):
        return [[hand.min(1) == card, (hand == card).mean(1), hand.max(1) == card] for card in own]

    return {
        "leads": (shares[0] - np.mean(shares[1:], axis=0)).T,
        "next_hands": [*map(spread, nexts)],
        "other_hands": [*map(spread, hands[1:])],
        "ties": [*map(ties, hands[1:])],
        "next_edges": [np.sign(nexts[0].max(1) - hand.max(1)) for hand in nexts[1:]],
    }


@pytest.mark.parametrize("players", [2, 3])
def test_the_outlook_is_the_mean_over_the_worlds_that_a_seat_cannot_tell_apart(players):
    """Within five standard errors of the worlds' mean, as some thousand numbers are compared. While
    cards are unknown, which is in the first pass here, only `leads` is more than an estimate."""
    env = gym.make("KrigChoose-v1", observation="outlook", players=players, face_down=0).unwrapped
    checked = Counter()
    for seed in range(3):
        seen = env.reset(seed=seed)[0]
        for step in range(36):
            if step % 2 and min(map(len, env._games.piles())) >= 6:
                for name, worlds in outlook_of(env.fork(2000, step)).items():
                    if step > 26 or name == "leads":
                        miss = seen[env.observation_fields[name]] - np.mean(worlds, -1).ravel()
                        error = np.std(worlds, -1).ravel() / np.sqrt(2000)
                        assert (abs(miss) <= 5 * error + 1e-6).all(), name
                        checked[name] += 1
            seen = env.step(0)[0]
    assert checked["ties"] >= 5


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


@settings(max_examples=80)
@given(generate.rules(), generate.seeds, st.sampled_from(OBSERVATIONS))
def test_resample_keeps_the_observation_and_every_card(rules, seed, observation):
    env = gym.make("Krig-v0", **asdict(rules), observation=observation, opponent="counter")
    games, dice = env.unwrapped._games, random.Random(seed)
    seen, info = env.reset(seed=seed)
    while "end" not in info:
        before = games.scene(), games.observe(0, ObservationSpec("memory"))[0].tolist()
        env.unwrapped.resample(dice.randrange(100))
        assert games.observe(0)[0][0].tolist() == seen.tolist()
        assert games.observe(0, ObservationSpec("memory"))[0].tolist() == before[1]
        assert games.scene() == before[0]
        assert len(all_cards(games)) == rules.deck_size - rules.deck_size % rules.players
        assert not Counter(all_cards(games)) - Counter(rules.deck)
        for observer in range(2):
            assert_beliefs_are_true(games, observer)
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


def test_resample_keeps_won_cards_in_the_pickups_order():
    env = gym.make("KrigChoose-v0", pickup="high_first").unwrapped
    env.reset(seed=5)
    for _ in range(3):
        env.step(0)
    scene, worlds = env._games.scene(), env.fork(1000, 0)._games
    won = {tuple(worlds.piles(row)[scene.taker][-6:]) for row in range(1000)}
    assert len(scene.table) == 6
    assert len(won) > 5  # one of them was laid face down by the other seat
    assert all([*cards] == sorted(cards, reverse=True) for cards in won)


@settings(max_examples=40)
@given(generate.seeds, st.sampled_from(["empty", "each"]), st.sampled_from([*PICKUPS]))
def test_the_true_world_is_among_those_that_resample_draws(seed, refill, pickup):
    """Up to the order in the other's hand. There are 2,520 orders of these cards, so 30,000 worlds
    would miss one in 1 of 150,000 tries if it knew nothing; it knows its hand and more."""
    rules = {"ranks": 4, "suits": 2, "hand": 2, "refill": refill, "pickup": pickup}
    env = gym.make("KrigChoose-v0", opponent="random", **rules).unwrapped
    env.reset(seed=seed)
    for _ in range(seed % 9):
        if any(env.step(seed % 2)[2:4]):
            return

    def cards(games):
        state, places = games._state, np.arange(8)
        held = np.take_along_axis(state["cards"], (state["top"][..., None] + places) % 64, 2)
        held *= places < state["count"][..., None]
        held[:, 1, : state["hand"][0, 1]].sort()
        return held.reshape(len(games), -1)

    assert (cards(env.fork(30_000, 0)._games) == cards(env._games)).all(axis=1).any()


@pytest.mark.parametrize("keywords", [{"opponent": "counter", "reward": "shaped"}, {"players": 3}])
def test_a_fork_is_a_batch_of_resampled_copies_and_leaves_the_env_alone(keywords):
    env = gym.make("KrigChoose-v1", **keywords).unwrapped
    env.reset(seed=1)
    for _ in range(30):
        env.step(0)
    twin, copies, worlds = (
        copy.deepcopy(env),
        env.fork(4, 10),
        [copy.deepcopy(env) for _ in range(4)],
    )
    for i, world in enumerate(worlds):
        world.resample(10 + i)
    for slot in [0, 1, 2] * 4:
        seen, rewards, *_ = copies.step([slot] * 4)
        results = [world.step(slot) for world in worlds]
        assert data_equivalence(seen, np.array([result[0] for result in results]))
        assert rewards.tolist() == [result[1] for result in results]
        assert data_equivalence(env.step(slot), twin.step(slot), exact=True)
    assert len({str(copies._games.piles(row)) for row in range(4)}) == 4
    copies.reset()
    env.reset()
    assert copies._games.piles(0) != env._games.piles()  # nor does it know the games to come


def test_a_resampled_game_pays_the_shaped_reward_of_its_new_cards():
    env = gym.make("KrigChoose-v1", reward="shaped", gamma=0).unwrapped
    env.reset(seed=2)
    env.resample(3)
    own, other = (sum((card - 1) ** 6 for card in pile) for pile in env._games.piles())
    assert env.step(0)[1] == pytest.approx((other - own) / (own + other))
