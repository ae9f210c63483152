"""`evaluate`: a policy's score against the scripts, and how far a trained reply can exploit it."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial

import numpy as np

from krig_env.checks import seed_or_random, true_or_false, whole
from krig_env.policies.contract import Policy
from krig_env.policies.names import champion_for, name_of, resolve
from krig_env.policies.network import Network
from krig_env.rules import Rules, check_rules
from krig_env.study.match import Match, deals_for, matches, mean_points
from krig_env.study.report import Report
from krig_env.training.config import CHOOSE, MAX_SEED, TrainConfig
from krig_env.training.learner import Training, check_libraries

# The seven scripts of release 0.1. Scores can be compared only while this set stays as it is.
BENCHMARK = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
WARM_UP = 0.5  # steps of self-play for each step of a reply that cannot start as the champion
REPLY = TrainConfig(lookahead=True, learning_rate=0.001, ent_coef=0, magnet=0.002, magnet_lag=50)
PPO_REPLY = TrainConfig(
    steps=12_000_000, n_envs=1024, batch_size=2048, n_epochs=1, learning_rate=0.0005
)
Progress = Callable[[str, int, int], None]


def evaluate(
    policy: Policy,
    rules: Rules | None = None,
    games: int = 4000,
    seed: int | None = 0,
    exploit: bool = False,
    *,
    exploit_steps: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Report:
    """Score a policy in `games` games against each script, with every deal played from every seat.

    A game has one point: the winner's, or at a draw or the cap shared by the seats still in.
    `rules` are by default the policy's own, or else the `choose` game. With `exploit`, a reply is
    trained against the policy, which needs PyTorch: for about two minutes, or `exploit_steps`.
    `workers` and `executor` are as in `simulate`. `progress` gets a unit ("game" or "step"), how
    many are done, and how many there are in all.
    """
    name, policy, seed = name_of(policy), resolve(policy), seed_or_random(seed)
    rules = rules_for(policy) if rules is None else check_rules(rules)
    progress = progress or (lambda *_: None)
    best, played = champion_for(rules), dict[str, Match]()
    if true_or_false("exploit", exploit):
        reply = replace(_reply_config(policy, rules, best), seed=(seed + 1) % (MAX_SEED + 1))
        if exploit_steps is not None:
            reply = replace(reply, steps=whole("exploit_steps", exploit_steps, 1, 10**12))
        check_libraries(reply)
    opponents = {script: script for script in BENCHMARK} | ({"champion": best} if best else {})
    place = workers, executor, partial(progress, "game")
    results = matches(rules, [(policy, one) for one in opponents.values()], games, seed, *place)
    total = np.zeros(deals_for(rules, games), np.int32)
    for opponent, (played[opponent], points) in zip(opponents, results, strict=True):
        total += points * (opponent in BENCHMARK)
    if exploit:
        trained = _train_reply(reply, progress)
        [(played["exploiter"], _)] = matches(rules, [(trained, policy)], games, seed, *place)
    scores = {opponent: match.score for opponent, match in played.items()}
    apart = scores.pop("champion", None), scores.pop("exploiter", None)
    score = mean_points(total, len(BENCHMARK) * rules.players)
    return Report(name, rules, played["top"].games, seed, *score, scores, *apart, played)


def rules_for(policy: Policy) -> Rules:
    """A policy's own rules, or else the `choose` game."""
    own = getattr(policy, "rules", None)
    return own if isinstance(own, Rules) else CHOOSE


def _reply_config(policy: Policy, rules: Rules, start: Network | None) -> TrainConfig:
    """Lookahead finds weaknesses where PPO finds none, but is tuned to the champion's game."""
    how = replace(REPLY, start=start, observation=start.observation) if start else PPO_REPLY
    return replace(how, opponent=policy, rules=rules)


def _train_reply(config: TrainConfig, progress: Progress) -> Network:
    """A reply must start with a trained actor and critic, or it would call a policy unbeatable."""

    def learned(config: TrainConfig) -> Network:
        training = Training(config)
        training.learn(lambda _: progress("step", min(training.steps, config.steps), config.steps))
        return training.policy

    if config.start is None:
        steps = max(1, int(WARM_UP * config.steps))
        warm = TrainConfig(opponent="self", rules=config.rules, steps=steps, seed=config.seed)
        config = replace(config, start=learned(warm))
    return learned(config)
