"""Asking a player what it would lay in some games. Nothing here changes a game."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from krig_env.core.errors import KrigRuntimeError, KrigValueError
from krig_env.engine import features, kernels
from krig_env.engine.compiler import Floats, Ints, Records, Variant
from krig_env.engine.game.state import PLAYING
from krig_env.engine.games import Games
from krig_env.engine.observations.fields import ObservationSpec
from krig_env.engine.python_policy import Answer, PythonPolicy, as_probabilities, first_slots
from krig_env.engine.scripted.policies import FACES, SCRIPTED_POLICIES, rolls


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


PositionMaker: TypeAlias = Callable[[Turn], object]
"""Makes the `position` that a policy that searches is given. Positions lie above the engine."""


def prepare(games: Games, player: str | PythonPolicy, seat: int) -> None:
    """Let the observers remember whose beliefs a player in this seat depends on."""
    if isinstance(player, str):
        if SCRIPTED_POLICIES[player].remembers:
            games.remember([seat])
    elif player.searches:
        games.remember(spectator=True)
    elif player.obs_spec.remembers:
        games.remember([seat])


def ask(
    policy: PythonPolicy,
    turn: Turn,
    make_position: PositionMaker | None,
    state: Floats | None = None,
) -> Answer:
    """Ask a function for a seat's card.

    Args:
        policy: The function, which must have been `prepare`d.
        turn: Where it is asked. The turn is over afterwards.
        make_position: Needed if the function searches.
        state: Its memory in those games, which it writes into.

    Returns:
        Its answer for each of the turn's rows, with slots in the order that it is shown.
    """
    if policy.state_size and state is None:
        raise KrigValueError(
            "a policy with state_size must follow a game from its deal, so it cannot be asked "
            "for one card: give it a seat"
        )
    records = turn.games.state
    size = len(turn.rows)
    lays = (records["laying"][turn.rows] >> turn.seat) & 1 == 1
    if not policy.only_to_choose:
        return _call(policy, turn, make_position, state, lays)
    has_choice = lays & (records["hand"][turn.rows, turn.seat] > 1)
    has_choice &= records["end"][turn.rows] == PLAYING
    if not has_choice.any():
        return np.zeros(size, np.int64)
    turn.rows = turn.rows[has_choice]
    partial_answer = _call(policy, turn, make_position, state, lays=None)
    if len(partial_answer) == size:
        return partial_answer
    answer = first_slots(size, like=partial_answer)
    answer[has_choice] = partial_answer
    return answer


def _call(
    policy: PythonPolicy,
    turn: Turn,
    make_position: PositionMaker | None,
    state: Floats | None,
    lays: np.ndarray | None,
) -> Answer:
    observations, masks = turn.games.observe(turn.seat, policy.obs_spec, turn.rows)
    keywords = {}
    if policy.searches:
        if make_position is None:
            raise KrigRuntimeError("a policy that searches was seated where it gets no position")
        keywords["position"] = make_position(turn)
    try:
        with policy.around():
            return policy.ask(observations, masks.view(bool), state, turn.seat, lays, **keywords)
    finally:
        turn.is_over = True


def held_slots(games: Games, seat: int, rows: Ints, answer: Answer, is_sorted: bool) -> Ints:
    """Turn an answer into slots of the hand as it is held.

    Args:
        games: The games.
        seat: The seat that answered.
        rows: The games that it answered in.
        answer: Probabilities are sampled with the seat's own random numbers.
        is_sorted: Whether the answer is about the sorted hand.

    Returns:
        A slot for each row.
    """
    if answer.ndim == 1 and not is_sorted:
        return np.asarray(answer, np.int64)
    if answer.ndim == 1:
        slots = answer.astype(np.int64)
        probabilities = np.zeros((0, 0))
    else:
        slots = np.zeros(len(rows), np.int64)
        probabilities = np.asarray(answer, float)
    with games.lock:
        kernels.find_slots(games.state, games.params, rows, seat, is_sorted, probabilities, slots)
    return slots


def suggest(games: Games, player: str | PythonPolicy, make_position: PositionMaker | None) -> Ints:
    """Return the action that a player would take for each agent, in the shape (games, agents)."""
    rows = np.arange(len(games))
    actions = np.zeros((len(games), len(games.agents)), np.int64)
    for column, seat in enumerate(games.agents):
        prepare(games, player, seat)
        if isinstance(player, str):
            slots: Ints = np.zeros(len(games), np.int64)
            with games.lock:
                number = SCRIPTED_POLICIES[player].number
                kernels.scripted_slots(*games.arrays, seat, number, slots, variant=_variant(player))
        else:
            answer = ask(player, Turn(games, seat, rows, player.obs_spec), make_position)
            slots = held_slots(games, seat, rows, answer, player.obs_spec.sort_hand)
        with games.lock:
            kernels.show_slots(games.state, games.params, seat, slots)
        actions[:, column] = slots
    return actions


def probabilities(
    games: Games,
    player: str | PythonPolicy,
    seat: int,
    make_position: PositionMaker | None,
    policy_key: int | None = None,
) -> tuple[Floats, bool]:
    """Ask how likely a player is to lay each slot.

    Args:
        games: The games, all of which it is asked in.
        player: The player.
        seat: The seat that it plays.
        make_position: Needed if it searches.
        policy_key: As in `Turn`.

    Returns:
        The probabilities, of shape (games, slots), and whether they are for the sorted hand.
    """
    prepare(games, player, seat)
    rows = np.arange(len(games))
    if isinstance(player, str):
        return scripted_probabilities(games.arrays, rows, seat, player), False
    answer = ask(player, Turn(games, seat, rows, player.obs_spec, policy_key), make_position)
    return as_probabilities(answer, games.rules.slots), player.obs_spec.sort_hand


def scripted_probabilities(
    arrays: tuple[Records, Records, Records | None], rows: Ints, seat: int, name: str
) -> Floats:
    """Return how likely a scripted policy is to lay each slot as held, over all of its die."""
    policy = SCRIPTED_POLICIES[name]
    _, params, _ = arrays
    counts = np.zeros((len(rows), params["hand"].item()))
    faces = FACES if rolls(policy.function) else 1
    kernels.count_faces(*arrays, rows, seat, policy.number, faces, counts, variant=_variant(name))
    return counts / faces


def _variant(name: str) -> Variant:
    return Variant(features.for_policies([name]))
