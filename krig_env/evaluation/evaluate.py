"""`evaluate`: a policy's score against the scripted policies, and how far it can be exploited."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from krig_env.core.checks import seed_or_random
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import Rules, check_rules
from krig_env.evaluation.agents import Agent
from krig_env.evaluation.match import Match, Played, matches, mean_points
from krig_env.evaluation.own_env import MakeEnv, OwnEnv
from krig_env.evaluation.replies import Exploit, Progress, plan_replies, wanted_replies
from krig_env.evaluation.report import Report
from krig_env.policies.contract import Policy, sees_all
from krig_env.policies.names import CHAMPIONS, MASTERS, champion_for, is_name, name_of, resolve
from krig_env.policies.players import player_for
from krig_env.training.config import CHOOSE

# Scores can be compared between releases only while this set of opponents stays as it is.
BENCHMARK = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
GAMES = 4000  # against each opponent, by default
SEARCH_GAMES = 2000  # of a reply that searches, by default: a few minutes' worth


def evaluate(
    policy: Policy | Agent,
    rules: Rules | None = None,
    games: int | None = None,
    seed: int | None = 0,
    exploit: Exploit = None,
    *,
    opponent: Policy | None = None,
    make_env: MakeEnv | None = None,
    deterministic: bool | None = None,
    exploit_steps: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress | None = None,
) -> Report:
    """Score a policy against the seven scripted policies, or against one opponent.

    Every deal is played from every seat. A game has one point: the winner gets it, and at a draw
    or the cap the seats that are still in share it. A score is the mean of those points.

    Args:
        policy: A name, a path or a function of (observations, masks). With `make_env` it is an
            agent: an object with Stable-Baselines3's `predict`, or a function from that env's
            observation to its action.
        rules: By default the policy's own, or those of its env, or else the `choose` game.
        games: The games against each opponent: by default 4,000, and 2,000 for a reply that
            searches. They are rounded up to a multiple of the seats.
        seed: Names the deals. None draws a fresh one.
        exploit: "search" adds a reply (an approximate best response) that searches. True adds a
            trained reply too, which needs PyTorch and a few minutes.
        opponent: Play this policy alone, in all other seats. `score` is then that match's.
        make_env: A function that builds the agent's own env, with its wrappers: a Gymnasium env, a
            vector env or an SB3 `VecEnv`. It must pass its keywords on to our env.
        deterministic: What `predict` is asked for, with `make_env`. The default is True.
        exploit_steps: The length of the reply's training. Setting it also turns `exploit` on,
            unless that is False.
        workers: As in `simulate`.
        executor: As in `simulate`.
        progress: Is called with a unit ("game" or "step"), how many are done, and how many there
            are in all.

    Returns:
        The scores, with their 95% intervals.

    Example:
        >>> evaluate("striker", games=200).scores["top"]
        >>> def make_env(**keywords):
        ...     return VecFrameStack(sb3_env(256, id="KrigMemoryEasy-v0", **keywords), 8)
        >>> evaluate(model, make_env=make_env, opponent="top").score
    """
    seed = seed_or_random(seed)
    progress = progress or _ignore_progress
    search_games = SEARCH_GAMES if games is None else games
    games = GAMES if games is None else games

    if make_env is not None:
        if wanted_replies(exploit, exploit_steps):
            raise KrigValueError(
                "a reply needs a policy to play against, so exploit does not go with make_env: "
                "see krig_env.from_sb3"
            )
        if workers is not None or executor is not None:
            raise KrigValueError(
                "workers and executor do not go with make_env: its env decides how many games "
                "run at once"
            )
        own_env = OwnEnv(cast(Agent, policy), make_env, deterministic)
        rules = own_env.checked_rules(rules)
        opponents = opponents_for(rules, opponent)
        played = own_env.matches([*opponents.values()], games, seed, partial(progress, "game"))
        return _report(policy, rules, seed, opponent, opponents, played, own_env.sees_all)

    if deterministic is not None:
        raise KrigValueError(
            "deterministic is for an agent with make_env; a policy gets it from "
            "load_policy(path, deterministic=...) or from_sb3(model, deterministic=...)"
        )
    policy = cast(Policy, policy)
    rules = rules_for(policy) if rules is None else check_rules(rules)
    player = player_for(policy, rules)
    plan = plan_replies(policy, rules, seed, exploit, exploit_steps)
    opponents = opponents_for(rules, opponent)
    pairs = [(player, other) for other in opponents.values()]
    played = matches(rules, pairs, games, seed, workers, executor, partial(progress, "game"))
    report = _report(policy, rules, seed, opponent, opponents, played, sees_all(player))
    replies = plan.play(
        games=games,
        search_games=search_games,
        workers=workers,
        executor=executor,
        progress=progress,
    )
    return _with_replies(report, replies)


def opponents_for(rules: Rules, opponent: Policy | None = None) -> dict[str, Policy]:
    """List the opponents that `evaluate` plays.

    Args:
        rules: The rules of the games.
        opponent: The one opponent that was asked for, if any.

    Returns:
        That opponent alone; or else the seven scripted policies, and the champion if these rules
        have one. The keys are their names.
    """
    if opponent is not None:
        player_for(opponent, rules, "opponent")  # so that an error names the right argument
        return {name_of(opponent): opponent}
    opponents: dict[str, Policy] = {name: name for name in BENCHMARK}
    champion = champion_for(rules)
    if champion is not None:
        opponents["champion"] = champion
    return opponents


def own_rules(policy: Policy) -> Rules | None:
    """Find the rules that a policy was made for.

    Args:
        policy: Any policy.

    Returns:
        Its rules. A scripted policy has none, and nor have the names "champion" and "master",
        which stand for another agent in each set of rules.
    """
    if is_name(policy, *CHAMPIONS, *MASTERS):
        return None
    rules = getattr(resolve(policy), "rules", None)
    return rules if isinstance(rules, Rules) else None


def rules_for(policy: Policy) -> Rules:
    """Choose the rules in which to score a policy.

    Args:
        policy: Any policy.

    Returns:
        Its own rules, or else the `choose` game.
    """
    return own_rules(policy) or CHOOSE


def _ignore_progress(unit: str, done: int, total: int) -> None:
    pass


def _report(
    policy: object,
    rules: Rules,
    seed: int,
    opponent: Policy | None,
    names: Iterable[str],
    results: Iterable[Played],
    sees_hidden_cards: bool,
) -> Report:
    """Gather the matches against the opponents of these `names` in a report with no replies."""
    counted = BENCHMARK if opponent is None else (name_of(opponent),)
    played: dict[str, Match] = {}
    deal_points = np.zeros(1, np.int32)
    for name, (match, points) in zip(names, results, strict=True):
        played[name] = match
        if name in counted:
            deal_points = deal_points + points
    if opponent is not None:
        played["opponent"] = played[counted[0]]

    score, interval = mean_points(deal_points, len(counted) * rules.players)
    return Report(
        policy=name_of(policy),
        rules=rules,
        games=len(deal_points) * rules.players,
        seed=seed,
        score=score,
        interval=interval,
        scores={name: played[name].score for name in counted},
        champion=played["champion"].score if "champion" in played else None,
        exploiter=None,
        matches=played,
        sees_all=sees_hidden_cards,
        opponent=None if opponent is None else name_of(opponent),
        deal_points=deal_points,
    )


def _with_replies(report: Report, replies: Mapping[str, Match]) -> Report:
    """Add the matches of the replies to a report, and the best of them as its exploiter."""
    if not replies:
        return report
    exploiter = max(replies.values(), key=lambda match: match.score)
    return replace(
        report,
        exploiter=exploiter.score,
        matches={**report.matches, **replies, "exploiter": exploiter},
        replies={name: match.score for name, match in replies.items()},
    )
