"""From a game's record to plain values."""

from collections.abc import Collection

import numpy as np

from krig_env.core.game_state import GameState, TableCard
from krig_env.core.rules import Rules
from krig_env.core.scene import Laid, Scene, Seat
from krig_env.engine.game.state import ENDS, NOBODY, PLAYING, has, unpack

ACE = 14


def piles_of(game: np.void, rules: Rules) -> list[list[int]]:
    """Return each seat's cards: its hand in slot order, its pile, then its side pile."""
    piles = []
    for seat in range(rules.players):
        ring = game["cards"][seat].tolist()
        top = game["top"][seat]
        piles.append((ring[top:] + ring[:top])[: game["count"][seat]])
    return piles


def state_of(game: np.void, rules: Rules, sorted_seats: Collection[int] = ()) -> GameState:
    """Return a game with all its cards. The hands of `sorted_seats` run from low to high."""
    hands = []
    piles = []
    side_piles = []
    for seat, cards in enumerate(piles_of(game, rules)):
        hand_end, pile_end = _ends(game, seat)
        hand = cards[:hand_end]
        hands.append(tuple(sorted(hand) if seat in sorted_seats else hand))
        piles.append(tuple(cards[hand_end:pile_end]))
        side_piles.append(tuple(cards[pile_end:]))
    table = _table(game, rules, game["table_size"])
    return GameState(
        hands=tuple(hands),
        piles=tuple(piles),
        side_piles=tuple(side_piles),
        table=tuple(card for _, card in table),
        face_down=_next_is_down(game),
        rounds=int(game["rounds"]),
        wars=int(game["wars"]),
    )


def scene_of(game: np.void, rules: Rules, highest: int, viewer: int, reveal: bool) -> Scene:
    """Return a game as it is drawn.

    Args:
        game: Its record.
        rules: Its rules.
        highest: The highest card that it may have, which says how cards are named.
        viewer: The seat whose own cards are shown.
        reveal: Whether every card is shown.

    Returns:
        The scene. Between two rounds, its table has the cards that were just taken.
    """
    seats = []
    for seat, cards in enumerate(piles_of(game, rules)):
        hand_end, pile_end = _ends(game, seat)
        visible = hand_end if seat == viewer else 0
        shown = tuple(card if reveal or i < visible else None for i, card in enumerate(cards))
        is_out = not has(int(game["alive"]), seat)
        lays = has(int(game["laying"]), seat)
        seats.append(
            Seat(shown[:hand_end], shown[hand_end:pile_end], shown[pile_end:], is_out, lays)
        )

    is_taken = game["layer"] == 0 and game["taker"] != NOBODY
    table = []
    for layer, laid in _table(game, rules, game["taken" if is_taken else "table_size"]):
        was_chosen = rules.variant == "choose" and laid.seat == viewer
        card = laid.card if laid.face_up or was_chosen or reveal else None
        table.append(Laid(layer, laid.seat, card, laid.face_up))

    joker = rules.joker if highest <= rules.ranks + 2 else None
    highest_rank = highest - 1 if highest == joker else highest
    return Scene(
        seats=tuple(seats),
        table=tuple(table),
        taker=int(game["taker"]) if is_taken else None,
        rounds=int(game["rounds"]),
        wars=int(game["wars"]),
        next_is_down=_next_is_down(game),
        end=ENDS[game["end"]],
        court_cards=highest_rank <= ACE,
        joker=joker,
    )


def _ends(game: np.void, seat: int) -> tuple[int, int]:
    """Return where a seat's hand ends among its cards, and where its pile does."""
    return int(game["hand"][seat]), int(game["count"][seat] - game["side"][seat])


def _table(game: np.void, rules: Rules, size: int) -> list[tuple[int, TableCard]]:
    """Return the first `size` cards of the table, each with its layer."""
    entries = map(unpack, game["table"][:size].tolist())
    return [
        (layer, TableCard(seat, card, face_up=layer % (rules.face_down + 1) == 0))
        for layer, seat, card in entries
    ]


def _next_is_down(game: np.void) -> bool:
    return bool(game["downs"] > 0 and game["end"] == PLAYING)
