"""Asking a player what it would lay in some games. Nothing here changes a game."""

from collections.abc import Mapping

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.engine import PLAYING, Bools, Floats, Games, Ints, features, kernels
from krig_env.engine.compiler import Variant
from krig_env.engine.history import Arrays
from krig_env.engine.scripted.policies import FACES, SCRIPTED_POLICIES, rolls
from krig_env.policies.answers import Answer, as_probabilities, first_slots
from krig_env.policies.player import Player
from krig_env.policies.turn import Turn


def prepare(games: Games, player: Player, seat: int) -> None:
    """Let the observers remember whose beliefs a player in this seat depends on."""
    if player.searches:
        games.remember(spectator=True)
    elif player.remembers:
        games.remember([seat])


def ask(player: Player, turn: Turn, state: Floats | None = None) -> Answer:
    """Ask a player's function for a seat's card.

    Args:
        player: The player, which must have been `prepare`d.
        turn: Where it is asked. The turn is over afterwards.
        state: Its memory in those games, which it writes into.

    Returns:
        Its answer for each of the turn's rows, with slots in the order that it is shown.
    """
    if player.state_size and state is None:
        raise KrigValueError(
            "a policy with state_size must follow a game from its deal, so it cannot be asked "
            "for one card: give it a seat"
        )
    records = turn.games.state
    size = len(turn.rows)
    lays = (records["laying"][turn.rows] >> turn.seat) & 1 == 1
    if not player.only_to_choose:
        return _call(player, turn, state, lays)
    has_choice = lays & (records["hand"][turn.rows, turn.seat] > 1)
    has_choice &= records["end"][turn.rows] == PLAYING
    if not has_choice.any():
        return np.zeros(size, np.int64)
    turn.rows = turn.rows[has_choice]
    partial_answer = _call(player, turn, state, lays=None)
    if len(partial_answer) == size:
        return partial_answer
    answer = first_slots(size, like=partial_answer)
    answer[has_choice] = partial_answer
    return answer


def _call(player: Player, turn: Turn, state: Floats | None, lays: Bools | None) -> Answer:
    observations, masks = turn.games.observe(turn.seat, player.obs_spec, turn.rows)
    keywords = {}
    if player.searches:
        from krig_env.policies.search.position import Position  # a plain env starts without it

        keywords["position"] = Position.of_turn(turn)
    try:
        return player.ask(observations, masks.view(bool), state, turn.seat, lays, **keywords)
    finally:
        turn.is_over = True


def ask_seats(games: Games, player: Player, rows_by_seat: Mapping[int, Ints]) -> list[Answer]:
    """Ask a function for the cards of several seats in one call, and not at all if none can choose.

    Args:
        games: The games.
        player: The player. It has no state, and does not search.
        rows_by_seat: For each of one or more seats, the games to ask it in.

    Returns:
        Its answer for each of those seats, in their order.
    """
    shown = [games.observe(seat, player.obs_spec, rows) for seat, rows in rows_by_seat.items()]
    observations = np.concatenate([observations for observations, _ in shown])
    masks = np.concatenate([masks for _, masks in shown]).view(bool)
    if masks[:, 1:].any():
        answer = player.ask(observations, masks, state=None, seat=min(rows_by_seat))
    else:
        answer = np.zeros(len(masks), np.int64)
    answers = []
    start = 0
    for rows in rows_by_seat.values():
        answers.append(answer[start : start + len(rows)])
        start += len(rows)
    return answers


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


def set_answer(games: Games, seat: int, rows: Ints, answer: Answer, is_sorted: bool) -> None:
    """Let a seat lay what it has answered in the next layer. The arguments are `held_slots`'."""
    games.state["slot"][rows, seat] = held_slots(games, seat, rows, answer, is_sorted)


def suggest(games: Games, player: Player) -> Ints:
    """Return the action that a player would take for each agent, in the shape (games, agents)."""
    rows = np.arange(len(games))
    actions = np.zeros((len(games), len(games.agents)), np.int64)
    for column, seat in enumerate(games.agents):
        prepare(games, player, seat)
        if player.scripted:
            slots: Ints = np.zeros(len(games), np.int64)
            number = SCRIPTED_POLICIES[player.scripted].number
            variant = _variant(player.scripted)
            with games.lock:
                kernels.scripted_slots(*games.arrays, seat, number, slots, variant=variant)
        else:
            answer = ask(player, Turn(games, seat, rows, player.obs_spec))
            slots = held_slots(games, seat, rows, answer, player.obs_spec.sort_hand)
        with games.lock:
            kernels.show_slots(games.state, games.params, seat, slots)
        actions[:, column] = slots
    return actions


def probabilities(
    games: Games, player: Player, seat: int, policy_key: int | None = None
) -> tuple[Floats, bool]:
    """Ask how likely a player is to lay each slot.

    Args:
        games: The games, all of which it is asked in.
        player: The player.
        seat: The seat that it plays.
        policy_key: As in `Turn`.

    Returns:
        The probabilities, of shape (games, slots), and whether they are for the sorted hand.
    """
    prepare(games, player, seat)
    rows = np.arange(len(games))
    if player.scripted:
        return scripted_probabilities(games.arrays, rows, seat, player.scripted), False
    answer = ask(player, Turn(games, seat, rows, player.obs_spec, policy_key))
    return as_probabilities(answer, games.rules.slots), player.obs_spec.sort_hand


def scripted_probabilities(arrays: Arrays, rows: Ints, seat: int, name: str) -> Floats:
    """Return how likely a scripted policy is to lay each slot as held, over all of its die."""
    policy = SCRIPTED_POLICIES[name]
    _, params, _ = arrays
    counts = np.zeros((len(rows), params["hand"].item()))
    faces = FACES if rolls(policy.function) else 1
    kernels.count_faces(*arrays, rows, seat, policy.number, faces, counts, variant=_variant(name))
    return counts / faces


def _variant(name: str) -> Variant:
    return Variant(features.for_policies([name]))
