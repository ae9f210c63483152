"""`play`: one game, to its end."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from krig_env.apps.interactive.host import Host
from krig_env.apps.interactive.live import LiveGame
from krig_env.apps.interactive.resume import HUMAN, describe_players
from krig_env.apps.interactive.tips import Tips
from krig_env.core.checks import MAX_SEED, check_int
from krig_env.core.files import Where, check_writable
from krig_env.core.rules import Deal, Rules, check_rules
from krig_env.evaluation.job import Job
from krig_env.evaluation.one_game import play_scripted, scripted_result
from krig_env.evaluation.result import Result
from krig_env.formats.records import Players, check_length
from krig_env.policies.contract import Policies, Policy
from krig_env.policies.names import is_name
from krig_env.policies.players import per_seat
from krig_env.view.terminal import default_screen

STAND_IN = "striker"  # plays out the rest for a person who asks for that


def play(
    rules: Rules,
    *,
    deal: Deal | None = None,
    seed: int | None = None,
    policies: Policies | None = None,
    shuffle: bool = False,
    game: int = 0,
    record: Where | None = None,
    adviser: Policy | None = None,
) -> Result:
    """Play one game.

    Args:
        rules: The rules of the game.
        deal: A pile for each seat, top card first. The default is a shuffled deck.
        seed: Fixes all that is random in the game. The default is a new one.
        policies: A policy for each seat, or one for all; "top" by default. The policy "human"
            asks you for each card, in a terminal or a notebook.
        shuffle: Whether to shuffle each pile of `deal`.
        game: Which game of the seed to play. Game `i` is game `i` of `simulate`.
        record: A file to save the game in, also if it is left half-way.
        adviser: The policy that gives a person's tips, as in `advise`.

    Returns:
        How the game went.

    Examples:
        >>> krig_env.play(krig_env.Rules(), deal=[[9, 2, 14], [9, 3, 5]]).winner
        0
    """
    given = per_seat(policies, check_rules(rules).players)
    people = seats_of_people(given)
    job = Job(rules, seed, with_stand_ins(given, STAND_IN), deal, shuffle)
    number = check_int("game", game, 0, MAX_SEED)
    if not people:
        return play_unseen(job, number, record, _named_players(given))

    live = LiveGame(job, number, people, record, _named_players(given))
    Host(live, default_screen(rules), seat_labels(given), Tips(live, adviser)).run()
    return live.result()


def play_unseen(job: Job, number: int, record: Where | None, players: Players | None) -> Result:
    """Play a game without people or a screen, in the quickest way.

    Args:
        job: The rules, the seed and the policies.
        number: Which game of the job to play.
        record: A file to save the game in.
        players: Who plays, for the record of a game that is interrupted.

    Returns:
        How the game went.
    """
    if record is not None:
        check_writable(record)
    if not job.calls_python:
        if record is None:
            return scripted_result(job, number)
        _, games = play_scripted(job, number)
        check_length(int(games.read("layers", 0)))  # now, and not after a million slow layers

    live = LiveGame(job, number, record_path=record, players=players)
    with live.saved_on_leaving():
        live.play_to_end()
    return live.result()


def seats_of_people(policies: Sequence[Policy]) -> list[int]:
    """Return the seats whose policy is "human"."""
    return [seat for seat, policy in enumerate(policies) if is_name(policy, HUMAN)]


def with_stand_ins(policies: Sequence[Policy], stand_in: str) -> list[Policy]:
    """Return the policies with a scripted one in place of each person."""
    people = seats_of_people(policies)
    return [stand_in if seat in people else policy for seat, policy in enumerate(policies)]


def seat_labels(policies: Sequence[Policy]) -> list[str]:
    """Return what a screen calls each seat: "You" for the only person, or "1: striker"."""
    people = seats_of_people(policies)
    labels = []
    for seat, policy in enumerate(policies):
        if people == [seat]:
            labels.append("You")
        elif seat not in people and isinstance(policy, str | os.PathLike):
            labels.append(f"{seat}: {Path(policy).name}")
        else:
            labels.append(f"Seat {seat}")
    return labels


def _named_players(policies: Sequence[Policy]) -> Players | None:
    """Return the players for a record, or None if one is an object that no name would find."""
    names = [policy for policy in policies if isinstance(policy, str | os.PathLike)]
    return describe_players(names) if len(names) == len(policies) else None
