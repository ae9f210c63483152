"""The fields of the observations, against worked examples and against worlds."""

from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from helpers import ROOT

from krig_env import Rules
from krig_env.engine.observations.fields import all_fields


@pytest.mark.parametrize(("policy", "habit"), [("top", 0), ("highest", 1), ("lowest", 2)])
def test_habits_single_out_how_a_seat_opens(policy, habit):
    """Each starts at 0.9, also in a game that is dealt anew, so those are left out. `top` is the
    slowest to be doubted in another seat: either card of a shuffled pair may have been on top."""
    envs = gym.make_vec("KrigChoose-v0", 200, observation="memory", opponent=policy)
    where, first_game = envs.observation_fields["habits"], np.ones(200, bool)
    assert envs.reset(seed=0)[0][:, where] == pytest.approx(0.9)
    for _ in range(70):
        shown, _, over, *_ = envs.step(envs.suggest(policy))
        first_game &= ~over
    for habits in shown[first_game, where].reshape(-1, 2, 3).swapaxes(0, 1):  # its own, the other's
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
    shown = [env.step(0) for _ in range(2)][-1][0]
    odds = {name: shown[where] for name, where in env.observation_fields.items()}
    two, three, four, five = (np.arange(1, 5) / 4) ** 6
    total = 2 * (two + three + four + five)
    assert odds["shares"] * total == pytest.approx([2 * five + four + two, two + 2 * three + four])
    assert odds["worths"] == pytest.approx([five, four, (two + three) / 2, (two + three) / 2])
    assert odds["matchups"].tolist() == [1] * 4
    shown = [env.step(0) for _ in range(2)][-1][0]  # now it holds 2 5, and the other 3 4
    edges = shown[env.observation_fields["edges"]].reshape(2, 3)
    assert sorted(edges.tolist()) == [[-1, -1, -1], [1, 1, 1]]


def test_edges_tell_the_lowest_card_from_the_highest_in_a_shuffled_hand():
    env = gym.make("KrigChoose-v1", hand=2, deal=[[3, 6, 6, 7], [9]], pickup="shuffled")
    env.reset(seed=0)
    shown = env.step(0)[0]  # the other holds the 3 and the 9 in some order, against a 6
    where = env.observation_fields
    assert shown[where["matchups"]].tolist() == [0, 0, 0, 0]
    assert shown[where["edges"]].tolist() == [1, 0, -1, 0, 0, 0]


def test_a_streak_grows_until_its_habit_is_broken_once():
    deal = [[9, 5, 2, 13, 12, 11, 3, 3], [4] * 4 + [6] * 4]
    env = gym.make("KrigChoose-v0", observation="outlook", deal=deal)
    env.reset(seed=0)
    streaks = [env.step(slot)[0][env.observation_fields["streaks"]][:3] for slot in (0, 0, 0, 2, 0)]
    assert streaks[1] == pytest.approx([1 - 0.94**2, 1 - 0.94**2, 0], abs=1e-6)  # top and highest
    assert not np.any(streaks[3:])


def outlook_of(worlds):
    """Some fields of seat 0's outlook, from each world's real cards. Worlds are the last axis."""
    state, seats = worlds.core.games.state, range(worlds.rules.players)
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
        shown = env.reset(seed=seed)[0]
        for step in range(36):
            if step % 2 and min(map(len, env.core.games.piles())) >= 6:
                for name, worlds in outlook_of(env.fork(2000, step)).items():
                    if step > 26 or name == "leads":
                        miss = shown[env.observation_fields[name]] - np.mean(worlds, -1).ravel()
                        error = np.std(worlds, -1).ravel() / np.sqrt(2000)
                        assert (abs(miss) <= 5 * error + 1e-6).all(), name
                        checked[name] += 1
            shown = env.step(0)[0]
    assert checked["ties"] >= 5


def test_memory_holds_what_was_seen():
    deal = [[9, 2, 14, 8, 8, 8], [9, 3, 5, 10, 4, 4]]
    env = gym.make("KrigChoose-v0", observation="memory", deal=deal)
    env.reset(seed=0)
    for _ in range(4):
        shown = env.step(0)[0]
    fields = env.unwrapped.observation_fields
    own, other = (
        np.repeat(range(2, 15), row)
        for row in np.rint(shown[fields["known"]] * 4).astype(int).reshape(2, 13)
    )
    assert own.tolist() == [2, 5, 8, 8, 9, 9, 14]  # not the 3, which it won face down
    assert other.tolist() == [8, 10]
    assert (shown[fields["unseen"]] * 4).tolist() == [3, 4, 4, 3, 4, 4, 1, 2, 3, 4, 4, 4, 3]


def test_cards_are_the_table_with_the_hand_and_the_last_up_cards_one_hot():
    deal = [[4, 5, 2, 3], [3, 4, 5, 2]]
    env = gym.make("KrigChoose-v1", observation="cards", ranks=4, suits=2, deal=deal)
    env.reset(seed=0)
    shown = env.step(1)[0]  # the 4 takes the 3, and leaves the 5 and the 2 in that order
    field = {name: shown[where].tolist() for name, where in env.observation_fields.items()}
    assert field["hand_cards"] == [1, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0]
    assert field["last_up_cards"] == [0, 0, 1, 0, 0, 1, 0, 0]
    assert field["drawn_order"] == pytest.approx([2 / 3, 1 / 3, 0])


def test_the_manual_lists_every_field():
    manual = (ROOT / "docs" / "observations.md").read_text(encoding="utf-8")
    assert [name for name in all_fields(Rules()) if f"| `{name}` |" not in manual] == []
