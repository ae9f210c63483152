"""`evaluate(agent, make_env=...)` in Gymnasium's envs: the figures must be the usual ones."""

import copy
import pickle
from dataclasses import asdict, replace
from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from gymnasium.vector import AutoresetMode
from helpers import QUICKEST_START

import krig_env
from krig_env import KrigError, Rules, evaluate

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
THREE_SEATS = Rules(variant="choose", players=3, ranks=4, suits=3, max_rounds=8, short="draw")
GAMES = 60


def highest(observation):
    """Play as the scripted policy "highest", in a single env or a batch. The hand comes first."""
    return observation[..., :3].argmax(axis=-1)


def single(rules=SMALL, **keywords):
    return gymnasium.make("KrigChoose-v0", **asdict(rules), **keywords)


def vector(rules=SMALL, **keywords):
    return gymnasium.make_vec("KrigChoose-v0", 7, **asdict(rules), **keywords)


def synchronous(rules=SMALL, autoreset_mode=AutoresetMode.NEXT_STEP, **keywords):
    make_one = partial(single, rules, **keywords)
    return gymnasium.vector.SyncVectorEnv([make_one] * 3, autoreset_mode=autoreset_mode)


def assert_usual_figures(agent, make_env, rules=SMALL, opponent="random", policy="highest"):
    report = evaluate(agent, games=GAMES, seed=3, opponent=opponent, make_env=make_env)
    usual = evaluate(policy, rules, games=GAMES, seed=3, opponent=opponent)
    assert replace(report, policy=usual.policy) == usual
    assert report.deal_scores().tolist() == usual.deal_scores().tolist()
    return report


BATCHES = {
    f"{make.__name__}, {mode.value}": partial(make, autoreset_mode=mode)
    for make in (vector, synchronous)
    for mode in AutoresetMode
}
ENVS = {"single": single} | BATCHES


@pytest.mark.parametrize("rules", [SMALL, THREE_SEATS], ids=["two seats", "three seats"])
@pytest.mark.parametrize("kind", ENVS)
def test_every_kind_of_env_gives_the_usual_figures(kind, rules):
    assert_usual_figures(highest, partial(ENVS[kind], rules), rules)


def test_without_an_opponent_the_whole_report_is_the_usual_one():
    report = assert_usual_figures(highest, vector, opponent=None)
    assert len(report.scores) == 7
    assert report.compare(evaluate("highest", SMALL, games=GAMES, seed=3)).difference == 0


def test_a_game_plays_on_without_an_agent_that_is_out_and_its_opponents_keep_their_state():
    def in_turn(observations, masks, state):
        state += 1
        return state[:, 0].astype(int) % 3

    in_turn.state_size = 1
    report = assert_usual_figures(highest, partial(vector, THREE_SEATS), THREE_SEATS, in_turn)
    match = report.matches["opponent"]
    assert min(match.wins, match.losses, match.draws, match.capped) > 0


def test_an_opponent_is_not_shown_the_agents_kind_of_observation():
    def plain_highest(observations, masks):
        return highest(observations)

    def lowest_of_sorted(observations):
        return np.zeros(len(observations), int)

    make_env = partial(vector, observation="odds", sort_hand=True)
    assert_usual_figures(lowest_of_sorted, make_env, opponent=plain_highest, policy="lowest")


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: wrappers.TransformReward(env, lambda reward: 1.0),
        wrappers.NormalizeReward,
        wrappers.Autoreset,
        wrappers.RecordEpisodeStatistics,
        krig_env.RecordGame,
    ],
)
def test_no_wrapper_of_rewards_or_resets_changes_a_result(wrap):
    assert_usual_figures(highest, lambda **keywords: wrap(single(**keywords)))


def test_a_frame_stack_shows_the_agent_its_frames():
    def make_env(**keywords):
        return wrappers.FrameStackObservation(single(**keywords), 4)

    assert_usual_figures(lambda frames: highest(frames[-1]), make_env)


def test_games_that_make_env_plays_itself_do_not_count():
    def make_env(**keywords):
        env = vector(**keywords)
        env.reset(seed=99)
        for _ in range(30):
            env.step(np.ones(env.num_envs, int))
        return env

    assert_usual_figures(highest, make_env)


def test_games_that_an_agent_imagines_in_a_copy_do_not_count():
    envs = []

    def make_env(**keywords):
        envs.append(single(**keywords))
        return envs[-1]

    def planner(observation):
        imagined = copy.deepcopy(envs[-1].unwrapped)
        imagined.resample(0)
        over = False
        while not over:
            _, _, terminated, truncated, _ = imagined.step(0)
            over = terminated or truncated
        imagined.reset()
        return highest(observation)

    assert_usual_figures(planner, make_env)


@pytest.mark.parametrize("kind", ENVS)
def test_a_game_that_a_time_limit_ends_early_is_refused(kind):
    """All cards differ, so there is no war, and a step is a round."""
    rules = Rules(variant="choose", ranks=8, suits=1, max_rounds=7)
    with pytest.raises(KrigError, match=r"ended a game early.*max_rounds"):
        evaluate(highest, games=GAMES, make_env=partial(ENVS[kind], rules, max_episode_steps=6))
    assert_usual_figures(highest, partial(ENVS[kind], rules, max_episode_steps=7), rules)


def test_a_wrapper_that_shows_the_agent_its_reward_shows_no_hidden_card():
    rewards = set()

    class WithReward(gymnasium.Wrapper):
        def step(self, action):
            step = super().step(action)
            rewards.add(step[1])
            return step

    assert_usual_figures(
        highest, lambda **keywords: WithReward(single(reward="shaped", **keywords))
    )
    assert rewards == {-1, 0, 1}


def test_a_wrapper_that_seeds_every_reset_does_not_choose_the_deals():
    class Seeded(gymnasium.Wrapper):
        def reset(self, **_):
            super().reset(seed=1)
            return super().reset(seed=2)

    assert_usual_figures(highest, lambda **keywords: Seeded(single(**keywords)))


class Holder(gymnasium.Env):
    """An env of a user's own, which holds one of ours and is no wrapper."""

    def __init__(self, renews=False, **keywords):
        self.keywords = keywords
        self.renews = renews
        self.inner = single(**keywords)
        self.observation_space = self.inner.observation_space
        self.action_space = self.inner.action_space

    def reset(self, **_):
        if self.renews:
            self.inner = single(**self.keywords)
        return self.inner.reset()

    def step(self, action):
        return self.inner.step(action)


def test_an_env_that_holds_ours_is_scored_also_in_a_worker():
    def in_workers(**keywords):
        make_one = partial(Holder, **keywords)
        return gymnasium.vector.AsyncVectorEnv([make_one] * 2, context=QUICKEST_START)

    assert_usual_figures(highest, Holder)
    assert_usual_figures(highest, in_workers)


def test_an_env_that_leaves_its_deals_unplayed_is_refused(monkeypatch):
    monkeypatch.setattr("krig_env.evaluation.own_env.MOST_IDLE_STEPS", 50)
    with pytest.raises(KrigError, match="has laid no card of its deals"):
        evaluate(highest, opponent="top", make_env=partial(Holder, renews=True))


class StepCounter:
    """A recurrent agent: it lays each slot in turn, counted from the start of its episode."""

    def __init__(self):
        self.asked_for = set()

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        self.asked_for.add(deterministic)
        steps = np.where(episode_start, 0, -99 if state is None else state + 1)
        return (steps % 3).reshape(observation.shape[:-1]), steps


def count_steps(observations, masks, state):
    """Play as `StepCounter`, but as a policy."""
    slots = state[:, 0].astype(int) % 3
    state += 1
    return slots


count_steps.state_size = 1


@pytest.mark.parametrize("kind", ENVS)
def test_predict_gets_its_state_back_and_is_told_when_an_episode_starts(kind):
    assert_usual_figures(StepCounter(), ENVS[kind], policy=count_steps)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_episode_start_is_numpy_bools_behind_tensors(mode):
    import torch

    class Counter:
        def predict(self, observation, state, episode_start, deterministic):
            assert (type(episode_start), episode_start.dtype) == (np.ndarray, bool)
            steps = np.zeros(len(observation), int) if state is None else state + 1
            steps[episode_start] = 0
            return torch.tensor(steps % 3), steps

    def make_env(**keywords):
        return AsTensors(vector(autoreset_mode=mode, **keywords))

    class AsTensors(gymnasium.vector.VectorWrapper):
        def step(self, actions):
            *arrays, info = super().step(actions.numpy())
            return *map(torch.tensor, arrays), info

    assert_usual_figures(Counter(), make_env, policy=count_steps)


def test_a_function_with_a_reset_method_is_refused():
    class Remembers:
        def __call__(self, observation):
            return highest(observation)

        def reset(self):
            pass

    with pytest.raises(KrigError, match=r"has a method reset.*predict"):
        evaluate(Remembers(), make_env=single)


def test_the_method_predict_serves_as_its_model():
    assert_usual_figures(StepCounter().predict, vector, policy=count_steps)


@pytest.mark.parametrize(("given", "passed"), [(None, True), (True, True), (False, False)])
def test_predict_is_deterministic_unless_told_otherwise(given, passed):
    agent = StepCounter()
    evaluate(agent, games=2, opponent="top", make_env=single, deterministic=given)
    assert agent.asked_for == {passed}


@pytest.mark.parametrize("make", [single, vector, synchronous])
def test_an_agent_that_takes_masks_gets_them(make):
    class LastSlot:
        def predict(self, observation, state, episode_start, deterministic, action_masks):
            return action_masks.sum(axis=-1) - 1, None

    assert_usual_figures(LastSlot(), make, policy=lambda _, masks: masks.sum(axis=1) - 1)


@pytest.mark.parametrize("make", [vector, synchronous])
def test_the_masks_are_the_outermost_wrappers(make):
    class OnlyFirst(gymnasium.vector.VectorWrapper):
        def action_masks(self):
            return np.tile([True, False, False], (self.num_envs, 1))

    class LastAllowed:
        def predict(self, observation, state, episode_start, deterministic, action_masks):
            return action_masks.sum(axis=-1) - 1, None

    def make_env(**keywords):
        return wrappers.vector.RecordEpisodeStatistics(OnlyFirst(make(**keywords)))

    assert_usual_figures(LastAllowed(), make_env, policy="top")


def test_an_env_that_shows_all_cards_marks_the_report():
    make_env = partial(vector, observation="full")
    report = evaluate(highest, games=2, opponent="top", make_env=make_env)
    assert report.sees_all
    assert "(sees all cards)" in str(report)


def test_progress_counts_up_to_all_games():
    calls = []
    evaluate(highest, games=20, make_env=vector, progress=lambda *call: calls.append(call))
    assert calls == sorted(set(calls))
    assert calls[-1] == ("game", 140, 140)


@pytest.mark.parametrize("dropped", ["opponent", "seat", "series"])
def test_a_make_env_that_drops_a_keyword_is_refused(dropped):
    def make_env(**keywords):
        del keywords[dropped]
        return vector(**keywords)

    with pytest.raises(KrigError, match=f"make_env drops .*the keyword {dropped}"):
        evaluate(pytest.fail, opponent="top", make_env=make_env)


def with_two_sets_of_rules(**keywords):
    makers = [partial(single, replace(SMALL, max_rounds=cap), **keywords) for cap in (5, 9)]
    return gymnasium.vector.SyncVectorEnv(makers, observation_mode="different")


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"make_env": lambda: single()}, "must take the keywords opponent, seat and series"),
        ({"make_env": "KrigChoose-v1"}, "must be a function that builds an env"),
        ({"make_env": lambda **_: None}, "must return a Gymnasium env"),
        ({"make_env": with_two_sets_of_rules}, "the same rules"),
        ({"make_env": partial(single, deal=[[2], [3]])}, "being scored"),
        ({"policy": "highest"}, "needs no make_env"),
        ({"policy": count_steps}, "needs no make_env"),
        ({"deterministic": False}, "for an agent with predict"),
        ({"rules": replace(SMALL, ranks=5)}, "rules has ranks=5, but the env from make_env has"),
        ({"exploit": "search"}, "a reply needs a policy"),
        ({"exploit_steps": 1000}, "a reply needs a policy"),
        ({"workers": 2}, "do not go with make_env"),
        ({"opponent": "nobody"}, "no policy 'nobody'"),
        ({"games": 0}, "games must be"),
    ],
)
def test_a_mistake_is_refused_by_its_cause(keywords, cause):
    with pytest.raises(KrigError, match=cause):
        evaluate(**{"policy": highest, "make_env": single} | keywords)


@pytest.mark.parametrize("games", [2, GAMES])
def test_a_second_env_that_takes_deals_and_is_not_played_is_refused(games):
    class WithTwin(gymnasium.Wrapper):
        def __init__(self, **keywords):
            super().__init__(single(**keywords))
            self.twin = single(**keywords)

        def reset(self, **keywords):
            self.twin.reset()
            return super().reset(**keywords)

    with pytest.raises(KrigError, match="shows the agent 1 of the 2 games"):
        evaluate(pytest.fail, games=games, opponent="top", make_env=WithTwin)


def test_a_wrapper_cannot_change_the_opponent_half_way():
    class Curriculum(gymnasium.Wrapper):
        def reset(self, **keywords):
            self.unwrapped.set_opponent("top")
            return super().reset(**keywords)

    with pytest.raises(KrigError, match="being scored"):
        evaluate(highest, make_env=lambda **keywords: Curriculum(single(**keywords)))


def normalizing(env, *, trained, frozen):
    """Wrap an env in a normalizer whose statistics, if it has any, keep the cards in order."""
    is_batch = isinstance(env, gymnasium.vector.VectorEnv)
    env = (wrappers.vector if is_batch else wrappers).NormalizeObservation(env)
    if trained:
        env.obs_rms.mean += 0.25  # restored by hand, without their count
        env.obs_rms.var *= 2
    env.update_running_mean = not frozen
    return env


NORMALIZED = {
    "single": lambda how, **keywords: normalizing(single(**keywords), **how),
    "vector": lambda how, **keywords: normalizing(vector(**keywords), **how),
    "in each env": lambda how, **keywords: gymnasium.vector.SyncVectorEnv(
        [lambda: wrappers.NormalizeReward(normalizing(single(**keywords), **how))] * 2
    ),
}


@pytest.mark.parametrize("kind", NORMALIZED)
def test_a_normalizer_must_be_trained_and_frozen(kind):
    def make_env(**how):
        return partial(NORMALIZED[kind], how)

    assert_usual_figures(highest, make_env(trained=True, frozen=True))
    with pytest.raises(KrigError, match="still learning"):
        evaluate(highest, make_env=make_env(trained=True, frozen=False))
    with pytest.raises(KrigError, match="lacks the statistics"):
        evaluate(highest, make_env=make_env(trained=False, frozen=True))


def test_envs_in_worker_processes_share_out_the_deals():
    def make_env(**keywords):
        make_one = partial(single, **keywords)
        return gymnasium.vector.AsyncVectorEnv([make_one] * 2, context=QUICKEST_START)

    assert_usual_figures(highest, make_env)


def test_an_env_that_is_sent_to_another_process_can_take_its_keywords_along():
    def make_env(**keywords):
        return vector(**pickle.loads(pickle.dumps(keywords)))

    assert_usual_figures(highest, make_env, opponent=count_steps)
