"""The single Gymnasium env."""

import copy
import pickle
import random

import generate
import gymnasium as gym
import numpy as np
import pytest
from env_adapters import episode, run_the_checkers
from gymnasium.utils.env_checker import data_equivalence
from hypothesis import given, settings
from hypothesis import strategies as st

from krig_env import Rules, play
from krig_env.engine import OBSERVATIONS, SCRIPTED_POLICIES

BY_SLOT = {"hand", "lowest", "highest", "next_cards", "cards", "worths", "drawn_order"}
SPREAD = [
    {"observation": "memory", "reward": "shaped", "opponent": "counter"},
    {"players": 3, "war": "tied", "short": "last_card", "observation": "full"},
    {
        "players": 8,
        "face_down": 3,
        "pickup": "side_pile",
        "hand": 8,
        "observation": "odds",
        "jokers": 2,
    },
    {"ranks": 1, "suits": 2, "face_down": 0, "hand": 1, "refill": "each"},
]


@pytest.mark.filterwarnings("error", "ignore:.*out of date")
@pytest.mark.parametrize("keywords", SPREAD)
@pytest.mark.parametrize("name", ["Krig-v0", "KrigChoose-v0", "KrigChoose-v1"])
def test_the_libraries_checkers_pass_for_other_keywords(name, keywords, monkeypatch):
    run_the_checkers(lambda: gym.make(name, **keywords), monkeypatch)


def test_the_reward_threshold_is_nearly_every_game_won():
    assert 0.9 < gym.spec("KrigChoose-v1").reward_threshold < 1


@settings(max_examples=150)
@given(generate.rules(), generate.seeds, st.sampled_from(OBSERVATIONS), st.data())
def test_an_episode_that_follows_suggest_is_the_game_of_play(rules, seed, observation, data):
    policies = [data.draw(st.sampled_from([*SCRIPTED_POLICIES])) for _ in range(rules.players)]
    env = gym.make(
        "Krig-v0",
        rules=rules,
        opponent=policies[1:],
        observation=observation,
        sort_hand=data.draw(st.booleans()),
    )
    results = episode(env, lambda env: env.suggest(policies[0]), seed=seed)
    assert all(result[0] in env.observation_space for result in results)
    _, reward, terminated, truncated, info = results[-1]
    result = play(rules, seed=seed, policies=policies)
    assert info["is_success"] == (result.winner == 0) == (info["end"] == "won")
    assert (terminated, truncated) == (info["end"] != "cap", info["end"] == "cap")
    assert [step[1:4] for step in results[1:-1]] == [(0, False, False)] * (len(results) - 2)
    if info["end"] == "lost":
        assert (reward, result.piles[0]) == (-1 / (rules.players - 1), [])
    elif result.end != "cycle":
        assert (info["end"], info["rounds"], info["wars"]) == (
            result.end,
            result.rounds,
            result.wars,
        )
        assert env.core.games.piles() == result.piles


def test_later_episodes_are_the_later_games_of_the_seed():
    env = gym.make("Krig-v0")
    rounds = [episode(env, seed=None if game else 7)[-1][4]["rounds"] for game in range(3)]
    assert rounds == [play(Rules(), seed=7, game=game).rounds for game in range(3)]
    assert len(set(rounds)) == 3


def test_the_table_observation_field_by_field():
    deal = [[9, 14, 2, 5, 6], [9, 3, 4, 7, 8, 10], [4, 4, 4, 3]]
    env = gym.make("KrigChoose-v0", players=3, war="tied", face_down=2, pickup="side_pile")
    env.reset(seed=0, options={"deal": deal})
    observation, _, _, _, info = env.step(0)
    expected = {
        "hand": [13 / 13, 1 / 13, 0],
        "lowest": [0, 1, 0],
        "highest": [1, 0, 0],
        "face_down": [1],
        "war_depth": [1 / 4],
        "table_size": [3 / 52],
        "pile_sizes": [4 / 52, 5 / 52, 3 / 52],
        "last_up": [8 / 13, 8 / 13, 3 / 13],
        "hand_sizes": [2 / 3] * 3,
        "side_sizes": [0, 0, 0],
        "in_fight": [1, 1, 0],
        "downs_left": [1],
    }
    assert [*env.observation_fields] == [*expected]
    for name, where in env.observation_fields.items():
        assert observation[where] == pytest.approx(expected[name]), name
    assert info["action_mask"].tolist() == [1, 1, 0]
    assert (info["action_mask"].dtype, env.action_masks().dtype) == (np.int8, bool)


def test_the_full_and_memory_observations_field_by_field():
    def fields(kind, steps):
        deal = [[2, 5, 3, 4], [4, 3, 2, 5]]
        env = gym.make("KrigChoose-v0", ranks=4, suits=2, hand=2, deal=deal, observation=kind)
        env.reset(seed=0)
        observation = [env.step(0) for _ in range(steps)][-1][0]
        return {name: observation[where] for name, where in env.observation_fields.items()}

    full = fields("full", 1)
    assert (full["cards"] * 4).tolist()[:11] == [4, 2, 3, 0, 0, 0, 0, 0, 2, 1, 4]
    assert full["matchups"].tolist() == [1, 0, 0, 0]
    memory = fields("memory", 2)  # it holds 3 4 and the won 5 3; the other ? ? and the won 2 4
    assert (memory["next_cards"] * 4).tolist() == [2, 3, 3, 3, 2.5, 2.5, 2, 2]
    assert memory["matchups"].tolist() == [0, 0, 0, 0]  # a 2 or a 5, against a 3 or a 4
    assert (memory["unseen"] * 2).tolist() == [1, 0, 0, 1]


def test_one_step_is_one_layer_and_a_shortage_ends_the_game_in_that_step():
    env = gym.make("Krig-v0")
    assert len(episode(env, options={"deal": [[9, 2, 14], [9, 3, 5]]})) == 1 + 3
    short = episode(env, options={"deal": [[9, 14], [9, 3, 5]]})
    assert (len(short), short[-1][1], short[-1][4]["end"]) == (1 + 2, -1, "lost")


def test_a_seat_that_lays_nothing_has_slot_0_only():
    deal = [[5, 14, 13], [9, 2, 3], [9, 2, 4]]
    env = gym.make("KrigChoose-v0", players=3, war="tied", deal=deal)
    env.reset(seed=0)
    assert env.step(0)[4]["action_mask"].tolist() == [1, 0, 0]
    assert env.suggest("lowest") == 0
    env.step(1)
    assert env.core.games.piles()[0] == [14, 13]


@given(generate.rules(), generate.seeds, st.sampled_from([0.9, 1.0]))
def test_shaping_adds_a_potential_difference_and_nothing_else(rules, seed, gamma):
    def potential(env):
        state = env.get_state()
        worth = []
        for seat in range(rules.players):
            laid = tuple(card for owner, card, _ in state.table if owner == seat)
            cards = state.hands[seat] + state.piles[seat] + state.side_piles[seat] + laid
            worth.append(sum((card - 1) ** 6 for card in cards))
        return (worth[0] - sum(worth[1:]) / (rules.players - 1)) / sum(worth)

    plain = gym.make("Krig-v0", rules=rules)
    shaped = gym.make("Krig-v0", rules=rules, reward="shaped", gamma=gamma)
    shaped.reset(seed=seed)
    for _, reward, terminated, *_ in episode(plain, seed=seed)[1:]:
        before = potential(shaped)
        paid = shaped.step(0)[1]
        after = 0 if terminated else potential(shaped)
        assert paid == pytest.approx(reward + gamma * after - before)


def test_two_envs_do_not_disturb_each_other():
    alone = episode(gym.make("KrigChoose-v0", opponent="random"), seed=1)
    other = gym.make("KrigChoose-v0", opponent="random")

    def meddle(_):
        other.reset(seed=2)
        other.step(1)
        np.random.seed(3)
        random.seed(4)
        return 0

    assert data_equivalence(episode(gym.make(other.spec), meddle, seed=1), alone, exact=True)


def test_configuration_outlives_a_reset_and_a_reset_deal_does_not():
    env = gym.make("KrigChoose-v0", deal=[[2, 14], [9, 9]], opponent="lowest", max_rounds=1)
    env.reset(options={"deal": [[5], [6]]})
    assert env.core.games.piles() == [[5], [6]]
    env.reset()
    assert env.core.games.piles() == [[2, 14], [9, 9]]
    assert env.step(1)[2:4] == (False, True)


def test_what_was_returned_never_changes():
    env = gym.make("KrigChoose-v0", observation="memory")
    kept = [env.reset(seed=0), env.step(0)]
    copies = copy.deepcopy(kept)
    episode(env, seed=1)
    assert data_equivalence(kept, copies, exact=True)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_keeps_the_game_in_progress(clone):
    env = gym.make("KrigChoose-v0", opponent="counter", observation="memory", render_mode="ansi")
    env.reset(seed=3)
    for _ in range(40):
        env.step(1)
    twin = clone(env)
    futures = [[one.step(2) for _ in range(30)] + [one.reset()] for one in (env, twin)]
    assert data_equivalence(*futures, exact=True)


def test_numpy_seeds_and_actions_are_accepted():
    one = gym.make("KrigChoose-v0")
    other = gym.make("KrigChoose-v0")
    results = [one.reset(seed=np.uint32(4)), one.step(np.array(1)), one.step(np.int8(2))]
    assert data_equivalence(results, [other.reset(seed=4), other.step(1), other.step(2)])


def test_a_callable_opponent_sees_its_own_seat_and_can_be_replaced():
    def highest(observations, masks):
        assert (observations.shape, masks.shape) == ((1, 18), (1, 3))
        return observations[:, :3].argmax(axis=1)

    env = gym.make("KrigChoose-v0", opponent=highest)
    by_function = episode(env, seed=0)
    env.set_opponent("highest")
    assert data_equivalence(episode(env, seed=0), by_function)
    assert play(env.rules, seed=0, policies=["top", highest]).rounds == by_function[-1][4]["rounds"]


@settings(max_examples=60)
@given(generate.rules(variants=["choose"]), generate.seeds, st.sampled_from(OBSERVATIONS))
def test_a_sorted_hand_is_the_same_game_with_its_slots_in_order(rules, seed, observation):
    keywords = {"rules": rules, "observation": observation, "opponent": "random"}
    plain, tidy = (gym.make("Krig-v0", sort_hand=sort, **keywords) for sort in (False, True))
    rng = random.Random(seed)
    where = plain.observation_fields
    one = plain.reset(seed=seed)
    other = tidy.reset(seed=seed)
    while "end" not in one[-1]:
        hand = one[0][where["hand"]]
        expected = one[0].copy()
        order = np.argsort(np.where(hand > 0, hand, 2), kind="stable")
        for name in where.keys() & BY_SLOT:
            expected[where[name]][: rules.hand] = one[0][where[name]][order]
        if "hand_cards" in where:
            one_hot = one[0][where["hand_cards"]].reshape(rules.hand, -1)
            expected[where["hand_cards"]] = one_hot[order].ravel()
        for name in where.keys() & {"matchups", "edges", "ties", "tie_edges"}:
            by_slot = one[0][where[name]].reshape(rules.players - 1, rules.hand, -1)
            expected[where[name]] = by_slot[:, order].ravel()
        assert other[0].tolist() == expected.tolist()
        shown = rng.randrange(rules.hand)
        one = plain.step(order[shown if hand[shown] else 0])
        other = tidy.step(shown)
        assert data_equivalence(one[1:], other[1:])
        assert plain.core.games.piles() == tidy.core.games.piles()


@pytest.mark.parametrize(
    ("deal", "outcome"), [([[3], [2]], 1), ([[2], [3]], 2), ([[2], [2]], 3), ([[2, 9], [3]], 4)]
)
def test_numeric_info_has_the_same_numbers_in_every_step(deal, outcome):
    env = gym.make("KrigChoose-v1", deal=deal, max_rounds=1)
    first = env.reset(seed=0)[1]
    last = env.step(0)[4]
    assert [*first] == [*last] == ["action_mask", "rounds", "wars", "is_success", "outcome"]
    assert [type(value) for value in first.values()] == [type(value) for value in last.values()]
    assert (first["outcome"], first["is_success"]) == (0, False)
    assert (last["outcome"], last["is_success"]) == (outcome, outcome == 1)


def test_jokers_are_one_more_rank_of_the_observation():
    env = gym.make("KrigChoose-v0", jokers=2, observation="memory", deal=[[15, 14], [2, 3]])
    observation = env.reset(seed=0)[0]
    where = env.observation_fields
    assert observation[where["hand"]] == pytest.approx([1, 13 / 14, 0])
    assert observation[where["pile_sizes"]] == pytest.approx([2 / 54] * 2)
    assert observation[where["unseen"]].tolist() == [1] * 12 + [3 / 4, 1 / 2]


def test_a_sorted_hand_is_rendered_in_the_order_of_its_slots():
    env = gym.make("KrigChoose-v1", render_mode="ansi", deal=[[9, 14, 2], [3]])
    env.reset(seed=0)
    assert "│ 2 ││ 9 ││ A │" in env.render()
