"""The contract of a policy that is a function, wherever it sits."""

import copy
import pickle
from collections import Counter, deque
from concurrent.futures import ThreadPoolExecutor

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from krig_env import KrigError, Rules, batch_policy, play, sb3_env, simulate

RULES = Rules(variant="choose", ranks=5, max_rounds=60)
GAMES = {"games": 300, "seed": 1}


def with_attributes(function, **attributes):
    vars(function).update(attributes)
    return function


@batch_policy(observation="table")
def uniform(_, masks):
    return masks / masks.sum(axis=1, keepdims=True)


def as_cards(values):
    """Return observed cards of the full deck as numbers."""
    return np.rint(values * 13 + 1).astype(int).tolist()


def state_of_seat_1(env):
    return env.unwrapped.core.seating.python_seats[1].state


class Counting:
    """Lays slot 0, 1, 2, 0, ... and remembers where it is."""

    observation = "table"
    state_size = 2

    def __call__(self, _, masks, state):
        assert (state.dtype, state.shape) == (np.float32, (len(masks), 2))
        state[:, 1] += 1
        return (state[:, 1].astype(int) - 1) % 3


class Watching:
    """Lays slot 1, and keeps the observations that it was shown."""

    def __init__(self, **attributes):
        vars(self).update(attributes)
        self.shown = []

    def __call__(self, observations, _):
        self.shown.append(observations)
        return [1] * len(observations)


def test_even_probabilities_are_drawn_with_the_random_numbers_of_random():
    assert simulate(RULES, policies=uniform, **GAMES) == simulate(RULES, policies="random", **GAMES)


@pytest.mark.parametrize(("pile", "expected"), [([2, 3, 4], [0.2, 0, 0.8]), ([2, 3], [1, 0, 0])])
def test_probabilities_are_followed_and_an_empty_slot_means_slot_0(pile, expected):
    """Within 4.5 standard errors, which are at most 0.008 for 4,000 games."""

    @batch_policy(observation="table", sort_hand=True)
    def opponent(_, masks):
        return np.tile(np.float16([0.2, 0, 0.8]), (len(masks), 1))

    envs = gym.make_vec("KrigChoose-v1", 4000, deal=[[9, 9], pile], opponent=opponent)
    envs.reset(seed=0)
    observations, *_ = envs.step(np.zeros(4000, int))
    laid = as_cards(observations[:, envs.observation_fields["last_up"]][:, 1])
    shares = [laid.count(card) / 4000 for card in (2, 3, 4)]
    assert shares == pytest.approx(expected, abs=0.036)
    assert shares[1] == 0


@pytest.mark.parametrize(
    "answer",
    [
        [[-0.1, 0.6, 0.5]],
        [[np.nan, 0.5, 0.5]],
        [[np.inf, 0, 0]],
        [[0.5, 0.5]],
        [0.2, 0.3, 0.5],
        [[0.2, 0.2, 0.2]],
        [[1.0, 2.0, 3.0]],
        [[0.0, 0.0, 0.0]],
        [[1, 0, 0]],
        [["a", "a", "a"]],
    ],
)
def test_bad_probabilities_move_no_card_and_change_no_state(answer):
    env = gym.make("KrigChoose-v0", players=3, opponent=[Counting(), lambda *_: answer]).unwrapped
    env.reset(seed=0)
    before = env.get_state()
    with pytest.raises(KrigError, match="seat 2 must return"):
        env.step(0)
    assert env.get_state() == before
    assert not state_of_seat_1(env).any()


@pytest.mark.parametrize(
    ("attributes", "width", "hand"),
    [
        ({"observation": "odds", "sort_hand": True}, None, [2, 9, 14]),
        ({"observation": "table"}, 18, [9, 14, 2]),
        ({"observation": "memory", "sort_hand": True}, 84, [2, 9, 14]),
        ({"observation": "odds", "sort_hand": False}, None, [9, 14, 2]),
    ],
)
def test_a_policy_is_shown_what_it_asks_for(attributes, width, hand):
    policy = Watching(**attributes)
    env = gym.make("KrigChoose-v1", opponent=policy, deal=[[3, 3], [9, 14, 2]]).unwrapped
    env.reset(seed=0)
    observation, *_ = env.step(0)
    [shown] = policy.shown
    assert shown.shape == (1, width or len(observation))
    assert as_cards(shown[0, :3]) == hand
    assert as_cards(observation[env.observation_fields["last_up"]]) == [3, hand[1]]


def test_in_a_sorted_hand_an_empty_slot_is_the_lowest_card():
    last = with_attributes(lambda _, masks: np.where(masks[:, 2], 0, 2), sort_hand=True)
    assert simulate(RULES, policies=last, **GAMES) == simulate(RULES, policies="lowest", **GAMES)


def test_state_is_kept_for_each_game_and_seat_and_zeroed_at_the_deal():
    rules = Rules(variant="choose", ranks=3, suits=3, players=3, max_rounds=9)
    envs = gym.make_vec("Krig-v0", 4, rules=rules, opponent=Counting())
    envs.reset(seed=0)
    envs.set_opponent(envs.opponent, [1])  # it is still asked once for all
    for step in range(60):
        if step == 5:
            envs = copy.deepcopy(envs)
        if step == 45:
            envs = pickle.loads(pickle.dumps(envs))
        envs.step([0] * 4)
        layers = envs.core.games.read("layers")
        slots = envs.core.games.read("slot")[:, 1:3]
        assert (slots == (layers[:, None] - 1) % 3)[layers > 0].all()
    assert envs.core.games.read("number").min() > 1
    assert [len(seat.groups()) for seat in envs.core.seating.python_seats.values()] == [1, 1]

    winners = Counter(play(rules, policies=Counting(), seed=1, game=i).winner for i in range(40))
    summary = simulate(rules, policies=Counting(), games=40, seed=1)
    assert summary.wins == [winners[seat] for seat in range(3)]


def test_resample_and_fork_clear_an_opponents_state():
    env = gym.make("KrigChoose-v1", opponent=Counting()).unwrapped
    env.reset(seed=0)
    env.step(0)
    assert not state_of_seat_1(env.fork(3, 0)).any()
    assert state_of_seat_1(env).any()
    env.resample(0)
    assert not state_of_seat_1(env).any()


def test_what_a_policy_asked_for_when_seated_is_what_it_gets():
    policy = Watching(observation="table")
    envs = gym.make_vec("KrigChoose-v0", 2, opponent=policy)
    envs.reset(seed=0)
    policy.observation = "memory"
    policy.state_size = 3
    envs.step([0, 0])
    assert [shown.shape for shown in policy.shown] == [(2, 18)]


@pytest.mark.parametrize(
    ("name", "value"), [("observation", "all"), ("sort_hand", 1), ("state_size", -1)]
)
def test_a_bad_attribute_is_named(name, value):
    with pytest.raises(KrigError, match=f"opponent.{name}"):
        gym.make("KrigChoose-v0", opponent=Watching(**{name: value}))


@pytest.mark.parametrize(
    ("make", "action"),
    [
        (lambda: gym.make("KrigChoose-v1").unwrapped, 0),
        (lambda: gym.make_vec("KrigChoose-v1", 1), np.zeros(1, int)),
        (lambda: sb3_env(id="KrigChoose-v1"), np.zeros(1, int)),
    ],
    ids=["single", "vector", "sb3"],
)
@pytest.mark.parametrize("method", ["step", "reset", "set_opponent"])
def test_a_policy_cannot_move_the_game_in_its_own_turn(method, make, action):
    arguments = {"step": [action], "reset": [], "set_opponent": ["top"]}[method]
    meddles = True

    @batch_policy(observation="table")
    def policy(*_):
        if meddles:
            env.action_masks()  # looking is allowed
            getattr(env, method)(*arguments)
        return [1]

    env = make()
    twin = make()
    for one, opponent in ((env, policy), (twin, Watching(observation="table"))):
        one.set_opponent(opponent)
        one.np_random = np.random.default_rng(0)
        one.reset()
    with pytest.raises(RuntimeError, match="own turn"):
        env.step(action)
    meddles = False
    assert data_equivalence([env.step(action), env.reset()], [twin.step(action), twin.reset()])


@pytest.mark.parametrize("opponent", ["counter", uniform])
def test_two_threads_on_one_env_get_an_error_or_a_legal_game(opponent):
    envs = gym.make_vec("KrigChoose-v1", 48, opponent=opponent)
    envs.reset(seed=0)

    def step(_):
        try:
            envs.step(np.ones(48, int))
        except RuntimeError:
            return False
        return True

    with ThreadPoolExecutor(2) as pool:
        assert any(list(pool.map(step, range(800))))
    for row, state in enumerate(envs.get_state()):
        table = [card for _, card, _ in state.table]
        assert sorted(sum(envs.core.games.piles(row), table)) == Rules().deck


def test_any_sequence_serves_as_a_list():
    deal = deque([range(2, 6), np.array([6, 3, 2])])
    expected = play(RULES, seed=0, deal=[[2, 3, 4, 5], [6, 3, 2]], policies=["saver", "random"])
    assert play(RULES, seed=0, deal=deal, policies=deque(["saver", uniform])) == expected
    envs = gym.make_vec("KrigChoose-v1", 2)
    assert data_equivalence(envs.reset(seed=deque([3, 4])), envs.reset(seed=3))
    envs.set_opponent(("striker",), deque([1]))
    assert envs.get_attr("opponent") == ("top", ("striker",))


def test_a_refused_step_leaves_the_agents_own_card_as_chosen():
    @batch_policy(observation="table", sort_hand=True)
    def meddler(_, masks):
        with pytest.raises(RuntimeError):
            env.step(0)
        return [0]

    deal = [[2, 9, 14, 3], [10, 5, 6, 7]]
    env = gym.make("KrigChoose-v1", deal=deal, opponent=meddler).unwrapped
    env.reset(seed=0)
    observation, *_ = env.step(2)
    assert as_cards(observation[env.observation_fields["last_up"]]) == [14, 5]


@pytest.mark.filterwarnings("ignore:invalid value")
def test_the_answer_for_an_empty_hand_is_ignored():
    @batch_policy(observation="table", sort_hand=True)
    def by_height(observations, _):
        hands = observations[:, :3]
        return hands / hands.sum(axis=1, keepdims=True)

    def played(mode):
        envs = gym.make_vec(
            "KrigChoose-v1", 4, mode, ranks=3, suits=2, players=3, opponent=by_height
        )
        envs.reset(seed=0)
        return [envs.step(np.full(4, 2)) for _ in range(40)]

    steps = played("vector_entry_point")
    assert data_equivalence(steps, played("sync"))
    assert sum(rewards.max() == 1 for _, rewards, *_ in steps) > 3
