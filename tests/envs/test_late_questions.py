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
