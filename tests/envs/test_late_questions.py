"""A plain env keeps no memory. Yet no answer may depend on when it was first asked for."""

import dataclasses

import numpy as np
import pytest
from env_adapters import MAKERS, ONE_AGENT, flattened, for_envs, reset, step

import krig_env

STEPS = 60
ALL_MAKERS = MAKERS | {
    "sb3 self-play": lambda id, **keywords: krig_env.sb3_env(4, id=id, opponent="self", **keywords)
}


def late_and_following(make, **keywords):
    """Return two envs at the same step. In the second, all have remembered since the deal."""
    late = make("KrigChoose-v0", **keywords)
    following = make("KrigChoose-v0", **keywords)
    following.core.games.remember(spectator=True)
    for env in (late, following):
        reset(env, seed=11)
        for number in range(STEPS):
            step(env, slot=number % 3)
    assert late.core.games.beliefs is None
    return late, following


def remembered(env):
    views = flattened(env.get_view())
    assert any(any(view.known) for view in views)
    return [(view.known, view.unseen, view.next_cards, view.habits) for view in views]


def advice(env):
    return [dataclasses.asdict(one) for one in flattened(env.advise("champion"))]


QUESTIONS = {
    "advise": advice,
    "suggest counter": lambda env: env.suggest("counter"),
    "suggest champion": lambda env: env.suggest("champion"),
    "get_view": remembered,
}


@pytest.mark.parametrize("ask", QUESTIONS.values(), ids=QUESTIONS)
@pytest.mark.parametrize("make", ALL_MAKERS.values(), ids=ALL_MAKERS)
def test_a_question_first_asked_in_mid_game_has_the_answer_of_a_seat_that_followed(make, ask):
    late, following = late_and_following(make)
    np.testing.assert_equal(ask(late), ask(following))


@pytest.mark.parametrize("opponent", ["counter", "champion"])
@for_envs(*ONE_AGENT)
def test_an_opponent_that_is_seated_in_mid_game_plays_as_if_it_had_followed(make, opponent):
    late, following = late_and_following(make, seat=1)
    for env in (late, following):
        env.set_opponent(opponent)
        for _ in range(40):
            step(env)
    assert late.get_state() == following.get_state()


class Summing:
    """Its state is the sum of all that it has seen. It lays as "top" does, and notes that state."""

    sort_hand = False
    state_size = 2

    def __init__(self, observation="odds"):
        self.observation = observation

    def __call__(self, observations, masks, state):
        state[:, 0] += 1
        state[:, 1] += observations.sum(axis=1)
        self.last_state = state.copy()
        return np.zeros(len(masks), int)


class SummingWorlds(Summing):
    """Adds what it sees in a world of each game."""

    searches = True

    def __call__(self, observations, masks, state, position):
        _, in_worlds, _ = position.fork(1)
        state[:, 1] += in_worlds.sum(axis=(1, 2))
        return super().__call__(observations, masks, state)


@pytest.mark.parametrize(
    "keywords",
    [{}, {"seat": 1}, {"ranks": 3, "max_episode_steps": 25}, {"deal": [[14] * 2, [None] * 30]}],
    ids=["default", "seat 1", "games of many lengths", "a given deal"],
)
@pytest.mark.parametrize("kind", [Summing, SummingWorlds])
@for_envs("vector", "sb3")
def test_a_policy_with_a_state_that_is_seated_in_mid_game_catches_up(make, kind, keywords):
    late = kind()
    following = kind()
    for policy, first_opponent in [(late, "top"), (following, following)]:
        env = make("KrigChoose-v0", opponent=first_opponent, **keywords)
        reset(env, seed=11)
        for number in range(STEPS):
            step(env, slot=number % 3)
        if policy is late:
            env.set_opponent(late)
        step(env)
    assert following.last_state[:, 0].max() > 5
    np.testing.assert_equal(late.last_state, following.last_state)


def test_in_a_fork_it_has_no_past_to_catch_up_on():
    env, _ = late_and_following(MAKERS["single"])
    worlds = env.unwrapped.fork(2, seed=0)
    policy = Summing()
    worlds.set_opponent(policy)
    step(worlds)
    assert policy.last_state[:, 0].tolist() == [1, 1]


def test_it_catches_up_in_a_recorded_game_with_a_deal_of_its_own(tmp_path):
    late = Summing()
    following = Summing()
    env = krig_env.RecordGame(MAKERS["single"](opponent=following))
    env.reset(seed=11, options={"deal": [[2, 14, *[None] * 24], [None] * 26]})
    for number in range(STEPS):
        env.step(number % 3)
    env.save(tmp_path / "game.json")
    env.step(0)

    krig_env.env_at(tmp_path / "game.json", STEPS, opponent=late).step(0)
    assert late.last_state[0, 0] == STEPS + 1
    np.testing.assert_equal(late.last_state, following.last_state)


@for_envs("vector", "seats", "sb3")
def test_it_holds_in_games_that_were_dealt_by_an_autoreset(make):
    late, following = late_and_following(make, max_episode_steps=25)
    assert late.core.games.read("number").min() == 2
    assert remembered(late) == remembered(following)


def test_the_view_holds_what_an_agent_that_observes_its_memory_is_shown():
    late, _ = late_and_following(MAKERS["single"])
    shown = MAKERS["single"]("KrigChoose-v0", observation="memory")
    reset(shown, seed=11)
    for number in range(STEPS):
        observation = step(shown, slot=number % 3)[0]
    counts = np.rint(observation[shown.observation_fields["unseen"]] * 4).astype(int)
    assert late.get_view().unseen == tuple(np.arange(2, 15).repeat(counts))
