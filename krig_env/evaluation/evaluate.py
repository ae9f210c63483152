"""`evaluate`: a policy's score against the scripted policies, and how far it can be exploited."""

from __future__ import annotations

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import NamedTuple, cast

import numpy as np

from krig_env.core.checks import seed_or_random
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import CHOOSE, Rules
from krig_env.evaluation.agents import Agent
from krig_env.evaluation.match import Match, Played, matches, mean_points
from krig_env.evaluation.own_env import MakeEnv, OwnEnv
from krig_env.evaluation.replies import Exploit, Progress, Replies, plan_replies, wanted_replies
from krig_env.evaluation.report import DEFAULT_SEED, REPLY_NAMES, Report
from krig_env.policies.contract import Policy, name_of
from krig_env.policies.identity import identity_of
from krig_env.policies.names import champion_for, rules_for
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

# Scores can be compared between releases only while this set of opponents stays as it is.
BENCHMARK = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
GAMES = 4000  # against each opponent, by default
SEARCH_GAMES = 2000  # of a reply that searches, by default: a few minutes' worth


def evaluate(
    policy: Policy | Agent,
    rules: Rules | None = None,
    games: int | None = None,
    seed: int | None = DEFAULT_SEED,
    exploit: Exploit = None,
    *,
    opponent: Policy | None = None,
    make_env: MakeEnv | None = None,
    deterministic: bool | None = None,
    exploit_steps: int | None = None,
    critic: Policy | None = None,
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
        rules: By default the policy's own, or those of its env, or the opponent's, or else the
            `choose` game.
        games: The games against each opponent: by default 4,000, and 2,000 for a reply that
            searches. They are rounded up to a multiple of the seats.
        seed: Names the deals. The default, 2**61, is one that no agent is likely to have been
            trained on. None draws a fresh one.
        exploit: "search" adds a reply (an approximate best response) that searches. True adds a
            trained reply too, which needs PyTorch and a few minutes.
        opponent: Play this policy alone, in all other seats. `score` is then that match's.
        make_env: A function that builds the agent's own env, with its wrappers: a Gymnasium env, a
            vector env or an SB3 `VecEnv`. It must pass its keywords on to our env.
        deterministic: What `predict` is asked for, with `make_env`. The default is True.
        exploit_steps: The length of the reply's training. Setting it also turns `exploit` on,
            unless that is False.
        critic: A network from a training with lookahead, whose critic the search is to try beside
            the usual one. A critic is blind to its own errors, so name one from another run than
            the policy's. Setting it also asks for the search, unless `exploit` is False.
        workers: As in `simulate`.
        executor: As in `simulate`.
        progress: Is called with a unit ("game" or "step"), how many are done, and how many there
            are in all.

    Returns:
        The scores, with their 95% intervals.

    Examples:
        >>> from stable_baselines3.common.vec_env import VecFrameStack
        >>> scores = krig_env.evaluate("striker", games=200).scores
        >>> def make_env(**keywords):
        ...     env = krig_env.sb3_env(256, id="KrigMemoryEasy-v0", **keywords)
        ...     return VecFrameStack(env, 8)
        >>> report = krig_env.evaluate(model, make_env=make_env, opponent="top")
    """
    seed = seed_or_random(seed)
    progress = progress or _ignore_progress
    search_games = SEARCH_GAMES if games is None else games
    games = GAMES if games is None else games

    if make_env is not None:
        if wanted_replies(exploit, exploit_steps, critic):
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
        played = own_env.matches(opponents.players, games, seed, partial(progress, "game"))
        sees_all = own_env.obs_spec.observation == "full"
        return _report(name_of(policy), sees_all, seed, opponents, played)

    if deterministic is not None:
        raise KrigValueError(
            "deterministic is for an agent with make_env; a policy gets it from "
            "load_policy(path, deterministic=...) or from_sb3(model, deterministic=...)"
        )
    policy = cast(Policy, policy)
    if rules is None:
        rules = rules_for([policy] if opponent is None else [policy, opponent]) or CHOOSE
    player = player_for(policy, rules)
    plan = plan_replies(player, seed, exploit, exploit_steps, critic)
    opponents = opponents_for(rules, opponent)
    pairs = [(player, other) for other in opponents.players]
    played = matches(rules, pairs, games, seed, workers, executor, partial(progress, "game"))
    report = _report(player.name, player.sees_all, seed, opponents, played)
    replies = plan.play(
        games=games,
        search_games=search_games,
        workers=workers,
        executor=executor,
        progress=progress,
    )
    return _with_replies(report, replies)


class Opponents(NamedTuple):
    """Whom `evaluate` plays.

    Attributes:
        players: The opponent in each match.
        chosen: The one opponent that the caller asked for, or None.
    """

    players: list[Player]
    chosen: Player | None


def opponents_for(rules: Rules, opponent: Policy | None = None) -> Opponents:
    """List the opponents that `evaluate` plays.

    Args:
        rules: The rules of the games.
        opponent: The one opponent that was asked for, if any.

    Returns:
        That opponent alone; or else the seven scripted policies, and the champion if these rules
        have one.
    """
    if opponent is not None:
        chosen = player_for(opponent, rules, "opponent")
        return Opponents([chosen], chosen)
    players = [player_for(name, rules) for name in BENCHMARK]
    champion = champion_for(rules)
    if champion is not None:
        players.append(player_for(champion, rules))
    return Opponents(players, chosen=None)


def _ignore_progress(unit: str, done: int, total: int) -> None:
    pass


def _report(
    name: str, sees_all: bool, seed: int, opponents: Opponents, results: Iterable[Played]
) -> Report:
    """Gather the matches of the policy with this `name` in a report with no replies."""
    chosen = opponents.chosen
    rules = opponents.players[0].rules
    counted = BENCHMARK if chosen is None else (chosen.name,)
    played: dict[str, Match] = {}
    deal_points = np.zeros(1, np.int32)
    for opponent, result in zip(opponents.players, results, strict=True):
        played[opponent.name] = result.match
        if opponent.name in counted:
            deal_points = deal_points + result.points
    if chosen is not None:
        played["opponent"] = played[chosen.name]

    score, interval = mean_points(deal_points, len(counted) * rules.players)
    return Report(
        policy=name,
        rules=rules,
        games=len(deal_points) * rules.players,
        seed=seed,
        score=score,
        interval=interval,
        scores={name: played[name].score for name in counted},
        champion=played["champion"].score if "champion" in played else None,
        exploiter=None,
        matches=played,
        sees_all=sees_all,
        opponent=None if chosen is None else chosen.name,
        deal_points=deal_points,
        opponent_identity=None if chosen is None else identity_of(chosen),
    )


def _with_replies(report: Report, played: Replies) -> Report:
    """Add the matches of the replies to a report, and name the policy's exploiter.

    With two seats, an opponent's score is as much a lower bound as a reply's. With more it is not,
    since the opponent had all the other seats, and a reply has one.
    """
    replies = played.matches
    if not replies:
        return report
    candidates = [(REPLY_NAMES[name], match) for name, match in replies.items()]
    if report.rules.players == 2:
        names = report.matches if report.opponent is None else [report.opponent]
        candidates += [(name, report.matches[name].for_opponent()) for name in names]
    name, best = max(candidates, key=lambda candidate: candidate[1].score)
    return replace(
        report,
        exploiter=best.score,
        exploited_by=name,
        critic=played.critic,
        matches={**report.matches, **replies, "exploiter": best},
        replies={name: match.score for name, match in replies.items()},
    )
