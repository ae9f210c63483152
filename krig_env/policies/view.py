"""`View`: what one seat knows of one game, in real cards."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np

from krig_env.core.errors import KrigAttributeError
from krig_env.core.rules import Rules
from krig_env.engine import Floats, Games, Ints, ObservationSpec, decode
from krig_env.policies.search.position import Fork, Position

T = TypeVar("T")
Cards: TypeAlias = tuple[int, ...]
Table: TypeAlias = tuple[tuple[float, ...], ...]


class ObservationBatch:
    """The observations behind some views. A field is decoded for all when one view first asks.

    Args:
        rules: The rules of the games.
        observation: Their kind: "table" or "memory".
        observations: A row for each game.
        seat: The seat that they are shown to, if the views may tell.
        position: The same games, if the views may fork them.

    Attributes:
        decoded: The fields that have been asked for, each with an item for every row.
    """

    def __init__(
        self,
        rules: Rules,
        observation: str,
        observations: Floats,
        seat: int | None = None,
        position: Position | None = None,
    ) -> None:
        self.rules = rules
        self.observation = observation
        self.observations = observations
        self.seat = seat
        self.position = position
        self.decoded: dict[str, list[Any]] = {}

    def views(self) -> list[View]:
        """Return a view of each row."""
        return [View(self, row) for row in range(len(self.observations))]

    def read(self, name: str) -> Ints:
        """Return a field as cards or counts, with a row for each game."""
        return decode(self.rules, self.observation, self.observations, name)

    def means(self, name: str, *shape: int) -> Floats:
        """Return a field that is not made of whole numbers, with each row in this shape."""
        values = decode(self.rules, self.observation, self.observations, name, whole=False)
        return values.reshape(len(values), *shape)

    def per_seat(self, name: str, default: int) -> Ints:
        """Return a field with an entry for each seat, or a default if these rules leave it out."""
        values = self.read(name)
        if values.size == 0:
            return np.full((len(self.observations), self.rules.players), default)
        return values

    def counted_cards(self, name: str) -> list[tuple[Cards, ...]]:
        """Return each set of cards that a field counts by rank, lowest first."""
        cards = np.unique(self.rules.deck)
        counts = self.read(name).reshape(len(self.observations), -1, len(cards))
        return [tuple(tuple(cards.repeat(one).tolist()) for one in row) for row in counts]


def _as_tuples(array: np.ndarray) -> list[Any]:
    """Return the rows of an array as Python numbers, or as nested tuples of them."""
    if array.ndim == 1:
        return list(array.tolist())
    if array.ndim == 2:
        return [tuple(row) for row in array.tolist()]
    return [tuple(_as_tuples(row)) for row in array]


class _Field(Generic[T]):
    """An attribute of a view: its row of what `read` makes of the batch."""

    def __init__(
        self, read: Callable[[ObservationBatch], np.ndarray | list[T]], needs_memory: bool = False
    ) -> None:
        self.read = read
        self.needs_memory = needs_memory

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, view: View, _owner: type) -> T:
        if view is None:  # asked of the class, as `help` does
            return self
        batch, row = view._source  # noqa: SLF001 (a field is part of the view)
        if self.name not in batch.decoded:
            if self.needs_memory and batch.observation != "memory":
                raise KrigAttributeError(f"view.{self.name} needs @simple_policy(memory=True)")
            column = self.read(batch)
            batch.decoded[self.name] = column if isinstance(column, list) else _as_tuples(column)
        return batch.decoded[self.name][row]


def _hands(batch: ObservationBatch) -> list[Cards]:
    return [tuple(filter(None, cards)) for cards in batch.read("hand").tolist()]


def _marked_slot(batch: ObservationBatch, name: str) -> Ints:
    """Return the slot that a one-hot field marks; 0 in the classic game, which lacks the field."""
    marks = batch.read(name)
    return marks.argmax(axis=1) if marks.size else np.zeros(len(marks), int)


def _downs_left(batch: ObservationBatch) -> Ints:
    """With one down card to a war, the observation leaves this to "face_down"."""
    return batch.read("downs_left" if batch.rules.face_down > 1 else "face_down")[:, 0]


def _unseen(batch: ObservationBatch) -> list[Cards]:
    return [cards for (cards,) in batch.counted_cards("unseen")]


def _next_cards(batch: ObservationBatch) -> Floats:
    return batch.means("next_cards", batch.rules.players, -1).round(4)


def _matchups(batch: ObservationBatch) -> Floats:
    return batch.means("matchups", -1, batch.rules.hand, batch.rules.hand)


class View:
    """What one seat knows when it must choose. Cards are numbers: 11 is the jack, 14 the ace.

    A `simple_policy` is given one, and an env's `get_view` returns one. A tuple with an item for
    each seat starts with your own and goes clockwise. The fields from `known` on are what the seat
    remembers, which a policy gets with `@simple_policy(memory=True)`. Two views are equal if
    their fields are.
    """

    __slots__ = ("_source",)

    hand = _Field[Cards](_hands)
    """Your cards, by slot."""
    lowest = _Field[int](lambda batch: _marked_slot(batch, "lowest"))
    """The slot of your lowest card."""
    highest = _Field[int](lambda batch: _marked_slot(batch, "highest"))
    """The slot of your highest card."""
    face_down = _Field[bool](lambda batch: batch.read("face_down")[:, 0] > 0)
    """Whether the card that you lay now goes face down."""
    wars_in_round = _Field[int](lambda batch: batch.read("war_depth")[:, 0])
    """0 when a round opens, 1 in a war, and so on up to 4."""
    table_size = _Field[int](lambda batch: batch.read("table_size")[:, 0])
    """How many cards lie on the table."""
    pile_sizes = _Field[tuple[int, ...]](lambda batch: batch.read("pile_sizes"))
    """How many cards each seat holds in all."""
    last_up = _Field[Cards](lambda batch: batch.read("last_up"))
    """Each seat's card in the last up layer, or 0."""
    hand_sizes = _Field[tuple[int, ...]](lambda batch: batch.per_seat("hand_sizes", 0))
    """How many cards each seat has in its hand."""
    side_sizes = _Field[tuple[int, ...]](lambda batch: batch.per_seat("side_sizes", 0))
    """How many cards each seat has in its side pile."""
    in_fight = _Field[tuple[bool, ...]](lambda batch: batch.per_seat("in_fight", 1) > 0)
    """Whether each seat plays on in this round."""
    downs_left = _Field[int](_downs_left)
    """How many cards you lay face down before the next up card."""

    known = _Field[tuple[Cards, ...]](lambda batch: batch.counted_cards("known"), needs_memory=True)
    """The cards that each seat is known to hold, lowest first."""
    unseen = _Field[Cards](_unseen, needs_memory=True)
    """The cards whose place you do not know, lowest first."""
    next_cards = _Field[Table](_next_cards, needs_memory=True)
    """For each seat, the expected card at each of its top places, or 0."""
    habits = _Field[Table](lambda batch: batch.means("habits", -1, 3), needs_memory=True)
    """For each seat, how well its recent openings fit laying its top, highest and lowest card."""
    matchups = _Field[tuple[Table, ...]](_matchups, needs_memory=True)
    """`matchups[opponent][slot][its slot]`: your probability to win, less that to lose."""

    def __init__(self, batch: ObservationBatch, row: int) -> None:
        self._source = batch, row

    @property
    def seat(self) -> int:
        """Your seat, in a policy that searches: its column in the arrays of `fork`."""
        batch, _ = self._source
        if batch.seat is None:
            raise KrigAttributeError("view.seat needs @simple_policy(searches=True)")
        return batch.seat

    def fork(self, n: int, seed: int = 0, **keywords: Any) -> Fork:
        """Draw worlds of this game, in a policy that searches.

        Args:
            n: How many worlds.
            seed: Another number gives other worlds.
            **keywords: As for `Position.fork`.

        Returns:
            A `seats_env` of the worlds, its observations and its `info`, as after a reset.
        """
        batch, row = self._source
        if batch.position is None:
            raise KrigAttributeError("view.fork needs @simple_policy(searches=True)")
        return batch.position.fork(n, seed, rows=[row], **keywords)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def _values(self) -> tuple[object, ...]:
        """Return its seat and its fields, with None for each that it was not given."""
        names = [name for name, field in vars(View).items() if isinstance(field, _Field)]
        return tuple(getattr(self, name, None) for name in ("seat", *names))

    def __repr__(self) -> str:
        names = "hand", "face_down", "wars_in_round", "table_size", "pile_sizes", "last_up"
        shown = ", ".join(f"{name}={getattr(self, name)}" for name in names)
        return f"View({shown}, ...)"


def views_of(games: Games, seat: int, sort_hand: bool) -> list[View]:
    """Return what a seat knows and remembers of each game. Later steps do not change these views.

    Args:
        games: The games.
        seat: The seat.
        sort_hand: Whether its slots run from its lowest card to its highest.

    Returns:
        A view for each game.
    """
    observations, _ = games.observe(seat, ObservationSpec("memory", sort_hand))
    return ObservationBatch(games.rules, "memory", observations, seat).views()
