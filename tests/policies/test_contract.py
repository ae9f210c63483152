"""The contract of a policy that is a function, wherever it sits."""

import copy
import pickle
import threading
from collections import Counter, deque

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from krig_env import KrigError, Rules, play, sb3_env, simulate

RULES = Rules(variant="choose", ranks=5, max_rounds=60)
GAMES = {"games": 300, "seed": 1}


def with_attributes(function, **attributes):
    vars(function).update(attributes)
    return function


def uniform(_, masks):
    return masks / masks.sum(axis=1, keepdims=True)


class Counting:
    """Lays slot 0, 1, 2, 0, ... and remembers where it is."""

    state_size = 2

    def __call__(self, _, masks, state):
        assert (state.dtype, state.shape) == (np.float32, (len(masks), 2))
        state[:, 1] += 1
        return (state[:, 1].astype(int) - 1) % 3


def test_even_probabilities_are_drawn_with_the_dice_of_random():
    assert simulate(RULES, policies=uniform, **GAMES) == simulate(RULES, policies="random", **GAMES)


def test_probabilities_are_followed_and_an_empty_slot_means_slot_0():
    """Within 4.5 standard errors, which are at most 0.008 for 4,000 games."""
    for pile, expected in (([2, 3, 4], [0.2, 0, 0.8]), ([2, 3], [1, 0, 0])):
        keywords = {"opponent": lambda _, m: np.tile(np.float16([0.2, 0, 0.8]), (len(m), 1))}
        envs = gym.make_vec("KrigChoose-v1", 4000, deal=[[9, 9], pile], **keywords, sort_hand=True)
        envs.reset(seed=0)
        laid = envs.step(np.zeros(4000, int))[0][:, envs.observation_fields["last_up"]][:, 1]
        shares = np.bincount(np.rint(laid * 13).astype(int) - 1, minlength=3) / 4000
        assert shares == pytest.approx(expected, abs=0.036)
        assert shares[1] == 0


@pytest.mark.parametrize(
    "answer",
    [[[-0.1, 0.6, 0.5]], [[np.nan, 0.5, 0.5]], [[np.inf, 0, 0]], [[0.5, 0.5]], [0.2, 0.3, 0.5],
     [[0.2, 0.2, 0.2]], [[1.0, 2.0, 3.0]], [[0.0] * 3], [[1, 0, 0]], [["a"] * 3]],
)  # fmt: skip
def test_bad_probabilities_move_no_card_and_change_no_state(answer):
    opponents = [Counting(), lambda *_: answer]
    env = gym.make("KrigChoose-v1", players=3, opponent=opponents)
    env.reset(seed=0)
    piles = env._games.piles()
    with pytest.raises(KrigError, match="seat 2 must return"):
        env.step(0)
    assert env._games.piles() == piles
    assert not env._games._seated[1].state.any()


@pytest.mark.parametrize(
    ("attributes", "width", "hand"),
    [
        ({}, None, [2, 9, 14]),
        ({"observation": "table"}, 18, [9, 14, 2]),
        ({"observation": "memory", "sort_hand": True}, 84, [2, 9, 14]),
        ({"sort_hand": False}, None, [9, 14, 2]),
    ],
)
def test_a_policy_is_shown_what_it_asks_for_or_else_what_the_agent_sees(attributes, width, hand):
    shown = []
    policy = with_attributes(lambda seen, _: shown.append(seen) or [1], **attributes)
    env = gym.make("KrigChoose-v1", opponent=policy, deal=[[3, 3], [9, 14, 2]])
    size = len(env.reset(seed=0)[0])
    laid = env.step(0)[0][env.observation_fields["last_up"]][1]
    assert shown[0].shape == (1, width or size)
    assert np.rint([*shown[0][0, :3] * 13 + 1, laid * 13 + 1]).tolist() == [*hand, hand[1]]


def test_in_a_sorted_hand_an_empty_slot_is_the_lowest_card():
    last = with_attributes(lambda _, masks: np.where(masks[:, 2], 0, 2), sort_hand=True)
    assert simulate(RULES, policies=last, **GAMES) == simulate(RULES, policies="lowest", **GAMES)


def test_state_is_kept_for_each_game_and_seat_and_zeroed_at_the_deal():
    rules = Rules(variant="choose", ranks=3, suits=3, players=3, max_rounds=9)
    envs = gym.make_vec("Krig-v0", 4, **vars(rules), opponent=Counting())
    envs.reset(seed=0)
    envs.set_opponent(envs.opponent, [1])  # it is still asked once for all
    for step in range(60):
        if step % 20 == 5:
            envs = copy.deepcopy(envs) if step < 30 else pickle.loads(pickle.dumps(envs))
        envs.step([0] * 4)
        layers, slots = envs._games.read("layers"), envs._games.read("slot")[:, 1:3]
        assert (slots == (layers[:, None] - 1) % 3)[layers > 0].all()
    assert envs._games.read("number").min() > 1
    assert [len(seated.groups()) for seated in envs._games._seated.values()] == [1, 1]
    results = [play(rules, policies=Counting(), seed=1, game=game) for game in range(40)]
    wins = simulate(rules, policies=Counting(), games=40, seed=1).wins
    assert wins == [Counter(result.winner for result in results)[seat] for seat in range(3)]


def test_resample_and_fork_clear_an_opponents_state():
    env = gym.make("KrigChoose-v1", opponent=Counting()).unwrapped
    env.reset(seed=0)
    env.step(0)
    assert not env.fork(3, 0)._games._seated[1].state.any()
    assert env._games._seated[1].state.any()
    env.resample(0)
    assert not env._games._seated[1].state.any()


def test_what_a_policy_asked_for_when_seated_is_what_it_gets():
    shapes = []
    policy = with_attributes(
        lambda seen, _: shapes.append(seen.shape) or [0, 0], observation="table"
    )
    envs = gym.make_vec("KrigChoose-v0", 2, opponent=policy)
    envs.reset(seed=0)
    policy.observation, policy.state_size = "memory", 3
    envs.step([0, 0])
    assert shapes == [(2, 18)]


@pytest.mark.parametrize(
    "attributes", [{"observation": "all"}, {"sort_hand": 1}, {"state_size": -1}]
)
def test_a_bad_attribute_is_named(attributes):
    with pytest.raises(KrigError, match=f"opponent.{next(iter(attributes))}"):
        gym.make("KrigChoose-v1", opponent=with_attributes(lambda *_: [0], **attributes))


@pytest.mark.parametrize(
    "make", [gym.make, lambda id: gym.make_vec(id, 1), lambda id: sb3_env(id=id)]
)
@pytest.mark.parametrize("meddle", ["step", "reset", "set_opponent"])
def test_a_policy_cannot_move_the_game_in_its_own_turn(meddle, make):
    def policy(*_):
        if armed:
            env.action_masks()  # looking is allowed
            getattr(env, meddle)(*{"step": [action], "reset": [], "set_opponent": ["top"]}[meddle])
        return [1]

    env, twin, armed = make("KrigChoose-v1"), make("KrigChoose-v1"), True
    action = np.zeros(1, int) if hasattr(env, "num_envs") else 0
    for one, opponent in ((env, policy), (twin, lambda *_: [1])):
        one.set_opponent(opponent)
        one.np_random = np.random.default_rng(0)
        one.reset()
    with pytest.raises(RuntimeError, match="own turn"):
        env.step(action)
    armed = False
    assert data_equivalence([env.step(action), env.reset()], [twin.step(action), twin.reset()])


@pytest.mark.parametrize("opponent", ["counter", uniform])
def test_two_threads_on_one_env_get_an_error_or_a_legal_game(opponent):
    envs, stepped = gym.make_vec("KrigChoose-v1", 48, opponent=opponent), []
    envs.reset(seed=0)

    def work():
        for _ in range(400):
            try:
                stepped.append(envs.step(np.ones(48, int)))
            except RuntimeError as error:
                stepped.append(error)

    threads = [threading.Thread(target=work) for _ in range(2)]
    deque(map(threading.Thread.start, threads))
    deque(map(threading.Thread.join, threads))
    assert len(stepped) == 800
    for row in range(48):
        scene = envs._games.scene(row, reveal=True)
        table = [laid.card for laid in scene.table if scene.taker is None]
        assert sorted(sum(envs._games.piles(row), table)) == Rules().deck


def test_any_sequence_serves_as_a_list():
    deal, policies = deque([range(2, 6), np.array([6, 3, 2])]), deque(["saver", uniform])
    expected = play(RULES, seed=0, deal=[[2, 3, 4, 5], [6, 3, 2]], policies=["saver", "random"])
    assert play(RULES, seed=0, deal=deal, policies=policies) == expected
    envs = gym.make_vec("KrigChoose-v1", 2)
    assert data_equivalence(envs.reset(seed=deque([3, 4])), envs.reset(seed=3))
    envs.set_opponent(("striker",), deque([1]))
    assert envs.get_attr("opponent") == ("top", ("striker",))


def test_a_refused_step_leaves_the_agents_own_card_as_chosen():
    def meddler(_, masks):
        with pytest.raises(RuntimeError):
            env.step(0)
        return [0]

    env = gym.make("KrigChoose-v1", deal=[[2, 9, 14, 3], [10, 5, 6, 7]], opponent=meddler)
    env.reset(seed=0)
    assert env.step(2)[0][env.observation_fields["last_up"]][0] == 1  # the ace


@pytest.mark.filterwarnings("ignore:invalid value")
def test_the_answer_for_an_empty_hand_is_ignored():
    def by_height(seen, _):
        return seen[:, :3] / seen[:, :3].sum(axis=1, keepdims=True)

    keywords = {"ranks": 3, "suits": 2, "players": 3, "opponent": by_height}
    envs = (
        gym.make_vec("KrigChoose-v1", 4, **keywords),
        gym.make_vec("KrigChoose-v1", 4, "sync", **keywords),
    )
    results = [[one.reset(seed=0), *(one.step(np.full(4, 2)) for _ in range(40))] for one in envs]
    assert data_equivalence(*results)
    assert sum(result[1].max() == 1 for result in results[0][1:]) > 3
