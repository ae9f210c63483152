"""`evaluate`: a policy's score against the scripts, and how far a reply can exploit it."""

from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np

from krig_env.core.checks import check_int, require, seed_or_random, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules, check_rules
from krig_env.evaluation import replies
from krig_env.evaluation.match import Match, deals_for, matches, mean_points
from krig_env.evaluation.report import Report
from krig_env.policies.contract import Policy, player_for, sees_all
from krig_env.policies.names import champion_for, name_of, resolve
from krig_env.trainers.config import CHOOSE, MAX_SEED

# The seven scripts of release 0.1. Scores can be compared only while this set stays as it is.
BENCHMARK = ("top", "random", "highest", "lowest", "striker", "saver", "counter")
GAMES, SEARCH_GAMES = 4000, 2000  # by default; the second keeps a search within three minutes
TRIAL = 4  # a search's critic is chosen on one game in so many, of another seed


def evaluate(
    policy: Policy,
    rules: Rules | None = None,
    games: int | None = None,
    seed: int | None = 0,
    exploit: bool | Literal["search"] | None = None,
    *,
    exploit_steps: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: replies.Progress | None = None,
) -> Report:
    """Score a policy in `games` games against each script, with every deal played from every seat.

    By default they are 4,000, and 2,000 against a reply that searches.
    A game has one point: the winner's, or at a draw or the cap shared by the seats still in.
    `rules` are by default the policy's own, or else the `choose` game. `exploit="search"` adds a
    reply that searches. `exploit=True` adds a trained reply too, which needs PyTorch and a few
    minutes, or `exploit_steps`; giving those implies it. `workers` and `executor` are as in
    `simulate`. `progress` gets a unit ("game" or "step"), how many are done, and how many in all.
    """
    rules = rules_for(policy) if rules is None else check_rules(rules)
    seed, progress = seed_or_random(seed), progress or (lambda *_: None)
    games, searched = (GAMES, SEARCH_GAMES) if games is None else (games, games)
    player, total = player_for(policy, rules), np.zeros(deals_for(rules, games), np.int32)
    searches, trains = wanted(exploit, exploit_steps)
    if (why := replies.why_no_search(player, rules)) and searches and not trains:
        raise KrigValueError(f"no reply can search here, as {why}: --exploit trains one")
    other_seed = (seed + 1) % (MAX_SEED + 1)
    if trains:
        config = replace(replies.reply_config(policy, rules), seed=other_seed)
        config = replace(config, steps=exploit_steps or config.steps)
        require("stable_baselines3", "train")
    play = partial(
        matches, rules, workers=workers, executor=executor, progress=partial(progress, "game")
    )

    opponents, played = opponents_for(rules), dict[str, Match]()
    results = play([(player, one) for one in opponents.values()], games, seed)
    for opponent, (played[opponent], points) in zip(opponents, results, strict=True):
        total += points * (opponent in BENCHMARK)
    made: dict[str, Any] = {"trained": replies.train_reply(config, progress)} if trains else {}
    if searches and not why:
        critics = replies.critic_for(player, rules), *made.values()
        tried = [(replies.searching(critic, policy), player) for critic in critics]
        trial = (
            [m.score for m, _ in play(tried, -(-searched // TRIAL), other_seed)] if made else [0]
        )
        made = {"search": tried[np.argmax(trial)][0]} | made
    for name, reply in made.items():
        [(played[name], _)] = play([(reply, player)], searched if name == "search" else games, seed)
    if made:
        played["exploiter"] = max((played[name] for name in made), key=lambda match: match.score)

    scores = {opponent: match.score for opponent, match in played.items()}
    found = {name: scores.pop(name) for name in made}
    apart = scores.pop("champion", None), scores.pop("exploiter", None)
    score = mean_points(total, len(BENCHMARK) * rules.players)
    head = name_of(policy), rules, played["top"].games, seed
    return Report(*head, *score, scores, *apart, played, found, sees_all(player), total)


def wanted(exploit: object, steps: int | None) -> tuple[bool, bool]:
    """Whether to search, and whether to train."""
    if steps is not None:
        check_int("exploit_steps", steps, 1, 10**12)
    if isinstance(exploit, bool | np.bool_):
        return bool(exploit), bool(exploit)
    if exploit not in (None, "search"):
        raise KrigTypeError(f'exploit must be True, False or "search", not {short_repr(exploit)}')
    return exploit is not None or steps is not None, steps is not None


def opponents_for(rules: Rules) -> dict[str, Policy]:
    best = champion_for(rules)
    return {script: script for script in BENCHMARK} | ({"champion": best} if best else {})


def rules_for(policy: Policy) -> Rules:
    """A policy's own rules, or else the `choose` game."""
    own = getattr(resolve(policy), "rules", None)
    return own if isinstance(own, Rules) else CHOOSE
