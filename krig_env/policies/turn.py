"""`Turn`: the real games in which a policy is being asked."""

from dataclasses import dataclass

from krig_env.engine import Games, Ints, ObservationSpec


@dataclass
class Turn:
    """The games in which a seat's policy is being asked. A policy itself never gets this.

    Attributes:
        games: The real games.
        seat: The seat.
        rows: Which of the games.
        obs_spec: What the policy is shown.
        policy_key: A number to draw worlds from in place of the seat's own random numbers, so that
            no game's seed has a say in advice.
        is_over: Whether the policy has answered, after which no worlds may be drawn.
    """

    games: Games
    seat: int
    rows: Ints
    obs_spec: ObservationSpec
    policy_key: int | None = None
    is_over: bool = False
