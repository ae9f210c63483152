"""`play`: one game, to its end."""

import os
from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from pathlib import Path
from typing import Any

from krig_env.core.checks import MAX_SEED, check_int, is_list
from krig_env.core.files import Where, check_writable
from krig_env.core.rules import Deal, Rules, check_rules
from krig_env.core.scene import Scene
from krig_env.engine import ENDS, NOBODY, Games, Records
from krig_env.formats.records import check_length
from krig_env.interactive.live import LiveGame, play_scripted
from krig_env.interactive.resume import who
from krig_env.policies.contract import Policies, Policy, per_seat
from krig_env.policies.names import resolve
from krig_env.simulation.job import Job
from krig_env.view.notebook import scene_html
from krig_env.view.table import Rows, Tabulated
from krig_env.view.terminal import Terminal

HUMAN, STAND_IN = "human", "striker"


@dataclass(frozen=True)
class Result(Tabulated):
    end: str | None  # "won", "draw", "cycle" or "cap"; None if a person has quit
    winner: int | None
    rounds: int
    wars: int
    cycle_length: int | None
    piles: list[list[int]]  # each seat's hand, pile and side pile, top first
    last_scene: InitVar[Scene | None] = None  # for its picture in a notebook

    def __post_init__(self, last_scene: Scene | None) -> None:
        object.__setattr__(self, "last_scene", last_scene)

    def _title(self) -> str:
        return {
            "won": f"Seat {self.winner} won",
            "draw": "A draw",
            "cycle": f"Endless: the piles come back every {self.cycle_length} rounds",
            "cap": "Stopped at max_rounds",
            None: "Left in mid-game",
        }[self.end]

    def _rows(self) -> Rows:
        held = ([f"cards of seat {seat}", str(len(pile))] for seat, pile in enumerate(self.piles))
        return [["rounds", f"{self.rounds:,}"], ["wars", f"{self.wars:,}"], *held]

    def _repr_html_(self) -> str:
        scene = vars(self).get("last_scene")
        return (scene_html(scene) if scene else "") + super()._repr_html_()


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
    """Play one game. `policies` has a policy for each seat, or one for all.

    The policy "human" asks you for each card, in a terminal or a notebook. `game=i` is game i of
    `simulate` with the same arguments. `record` is a file to save the game in. The `adviser` gives
    a person's tips, as in `advise`.
    """
    seated, people = with_stand_ins(policies, check_rules(rules).players)
    job, number = Job(rules, seed, seated, deal, shuffle), check_int("game", game, 0, MAX_SEED)
    if record is not None:
        check_writable(record)
    if not people and not job.calls_python:
        outcomes, games = play_scripted(job, number)
        if record is None:
            return result_of(outcomes, games)
        check_length(int(games.read("layers", 0)))
    live = LiveGame(job, number, people, record, adviser)
    named: Any = "top" if policies is None else policies
    given = [*named] if is_list(named) else [named] * rules.players
    if all(isinstance(one, str | os.PathLike) for one in given):
        live.recorder.who = who(given)
    live.play(Terminal(rules) if people else None, seat_labels(given, people))
    return result_of(live.outcome, live.games)


def with_stand_ins(
    policies: Policies | None, seats: int, stand_in: str = STAND_IN
) -> tuple[list[Policy], list[int]]:
    """A policy for each seat, with `stand_in` for every "human", and the seats of those."""
    listed = [resolve(one, seats) for one in per_seat(policies, seats)]
    people = [seat for seat, one in enumerate(listed) if isinstance(one, str) and one == HUMAN]
    return [stand_in if seat in people else one for seat, one in enumerate(listed)], people


def seat_labels(policies: Sequence[object], people: Sequence[int]) -> list[str]:
    """What a screen calls the seats."""
    labels = [f"Seat {seat}" for seat in range(len(policies))]
    for seat, policy in enumerate(policies):
        if [*people] == [seat]:
            labels[seat] = "You"
        elif seat not in people and isinstance(policy, str | os.PathLike):
            labels[seat] = f"{seat}: {Path(policy).name}"
    return labels


def result_of(outcomes: Records, games: Games) -> Result:
    outcome = outcomes[0]
    return Result(
        end=ENDS[outcome["end"]],
        winner=None if outcome["winner"] == NOBODY else int(outcome["winner"]),
        rounds=int(outcome["rounds"]),
        wars=int(outcome["wars"]),
        cycle_length=int(outcome["cycle_length"]) or None,
        piles=games.piles(),
        last_scene=games.scene(reveal=True),
    )
