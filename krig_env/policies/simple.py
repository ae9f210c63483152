"""`simple_policy`: a policy written for one game at a time, in real cards."""

import copy
import sys
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from itertools import repeat
from typing import Any, Generic, TypeVar, overload

import numpy as np

from krig_env.core.checks import is_list, short_repr, true_or_false
from krig_env.core.errors import KrigAttributeError, KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import Bools, Floats, Ints, decode, width
from krig_env.search.position import Position

T = TypeVar("T")
Cards = tuple[int, ...]
WHOLE, NUMBER = (int, np.integer, np.bool_), (int, float, np.number)


class _Batch:
    """A batch of observations. A field is decoded for all of them when a view first asks for it."""

    def __init__(self, rules: Rules, observation: str, seen: Floats, position: Any) -> None:
        self.position = position
        self.rules, self.observation, self.size = rules, observation, len(seen)
        self.read, self.decoded = partial(decode, rules, observation, seen), dict[str, list[Any]]()

    def means(self, name: str, *shape: int) -> Floats:
        return self.read(name, whole=False).reshape(self.size, *shape)

    def per_seat(self, name: str, absent: int) -> Ints:
        """A field that these rules may have no use for."""
        found = self.read(name)
        return found if found.size else np.full((self.size, self.rules.players), absent)

    def listed(self, name: str) -> list[tuple[Cards, ...]]:
        """The cards that a field counts, lowest first."""
        cards = np.unique(self.rules.deck)
        counts = self.read(name).reshape(self.size, -1, len(cards))
        return [tuple(tuple(cards.repeat(one).tolist()) for one in row) for row in counts]


def _tuples(array: Any) -> list[Any]:
    if array.ndim < 3:
        return array.tolist() if array.ndim == 1 else [*map(tuple, array.tolist())]
    return [tuple(_tuples(part)) for part in array]


class _Field(Generic[T]):
    """An attribute of a view: what `read` makes of a batch, or else the field of its name."""

    def __init__(self, read: Callable[[_Batch], Any] | None = None, memory: bool = False) -> None:
        self.read, self.memory = read, memory

    def __set_name__(self, _owner: type, name: str) -> None:
        self.name = name

    def __get__(self, view: "View", _owner: type) -> T:
        if view is None:
            return self
        try:
            return view._batch.decoded[self.name][view._row]
        except KeyError:
            batch = view._batch
        if self.memory and batch.observation != "memory":
            raise KrigAttributeError(f"view.{self.name} needs @simple_policy(memory=True)")
        column = self.read(batch) if self.read else batch.read(self.name)
        batch.decoded[self.name] = column if type(column) is list else _tuples(column)
        return batch.decoded[self.name][view._row]


class View:
    """What one seat knows when it must choose. Cards are numbers: 11 is the jack, 14 the ace.

    A tuple for each seat starts with your own and goes clockwise.
    """

    __slots__ = ("_batch", "_row")

    hand = _Field[Cards](lambda b: [tuple(filter(None, row)) for row in b.read("hand").tolist()])
    """Your cards, by slot."""
    lowest = _Field[int](lambda b: b.read("lowest").argmax(axis=1))
    """The slot of your lowest card."""
    highest = _Field[int](lambda b: b.read("highest").argmax(axis=1))
    face_down = _Field[bool](lambda b: b.read("face_down")[:, 0] > 0)
    """Whether the card that you lay now goes face down."""
    wars_in_round = _Field[int](lambda b: b.read("war_depth")[:, 0])
    """0 when a round opens, 1 in a war, and so on up to 4."""
    war_depth = _Field[int](wars_in_round.read)
    table_size = _Field[int](lambda b: b.read("table_size")[:, 0])
    pile_sizes = _Field[tuple[int, ...]]()
    """All the cards that each seat holds."""
    last_up = _Field[Cards]()
    """Each seat's card in the last up layer, or 0."""
    hand_sizes = _Field[tuple[int, ...]]()
    side_sizes = _Field[tuple[int, ...]](lambda b: b.per_seat("side_sizes", 0))
    in_fight = _Field[tuple[bool, ...]](lambda b: b.per_seat("in_fight", 1) > 0)
    downs_left = _Field[int](
        lambda b: b.read("downs_left" if b.rules.face_down > 1 else "face_down")[:, 0]
    )

    known = _Field[tuple[Cards, ...]](lambda b: b.listed("known"), memory=True)
    """The cards that each seat is known to hold."""
    unseen = _Field[Cards](lambda b: [row[0] for row in b.listed("unseen")], memory=True)
    next_cards = _Field[tuple[tuple[float, ...], ...]](
        lambda b: b.means("next_cards", b.rules.players, -1).round(4), memory=True
    )
    """For each seat, the expected card at each of its top places, or 0."""
    habits = _Field[tuple[tuple[float, ...], ...]](lambda b: b.means("habits", -1, 3), memory=True)
    matchups = _Field[tuple[tuple[tuple[float, ...], ...], ...]](
        lambda b: b.means("matchups", -1, b.rules.hand, b.rules.hand), memory=True
    )
    """`matchups[other][slot][its slot]`: your chance to win less your chance to lose."""

    def __init__(self, batch: _Batch, row: int) -> None:
        self._batch, self._row = batch, row

    @property
    def seat(self) -> int:
        """Your seat, in a policy that searches: its column in the arrays of `fork`."""
        return self._position().seat

    def fork(self, n: int, seed: int = 0, **keywords: Any) -> tuple[Any, Floats, dict[str, Any]]:
        """`position.fork` for this game: a `seats_env` of `n` worlds, observations and `info`."""
        return self._position().fork(n, seed, rows=[self._row], **keywords)

    def _position(self) -> Position:
        if self._batch.position is None:
            raise KrigAttributeError("view.fork and view.seat need @simple_policy(searches=True)")
        return self._batch.position

    def __repr__(self) -> str:
        names = "hand", "face_down", "wars_in_round", "table_size", "pile_sizes", "last_up"
        return f"View({', '.join(f'{name}={getattr(self, name)}' for name in names)}, ...)"


Choice = Callable[[View], int | Sequence[float]]


class SimplePolicy:
    """A function of a `View`, as a policy. It is asked only where there is a choice to make."""

    def __init__(self, function: Choice, memory: bool, searches: bool = False) -> None:
        if not callable(function):
            raise KrigTypeError(
                f"simple_policy takes a function of a view, not {short_repr(function)}"
            )
        update_wrapper(self, function, ("__name__", "__doc__"), ())
        self.function, self._rules = function, Rules(variant="choose")
        self.observation = "memory" if true_or_false("memory", memory) else "table"
        self.searches = true_or_false("searches", searches)

    def for_rules(self, rules: Rules) -> "SimplePolicy":
        bound = copy.copy(self)
        bound._rules = rules
        return bound

    def __call__(
        self, observations: Floats, masks: Bools, *, position: Position | None = None
    ) -> Ints | Floats:
        rules, seen, held = self._rules, np.asarray(observations), np.asarray(masks).sum(axis=-1)
        if seen.shape[1:] != (size := width(rules, self.observation),):
            raise KrigValueError(
                f"{self!r} takes {self.observation!r} observations of shape (rows, {size}), not "
                f"{seen.shape}; for other rules, call policy.for_rules(rules) first"
            )
        [rows], slots, most = (held > 1).nonzero(), np.zeros(len(seen), np.int64), rules.slots
        batch = _Batch(rules, self.observation, seen[rows], position and position.part(rows))
        views = [View(batch, row) for row in range(len(rows))]
        answers = [self.function(view) for view in views]
        if {*map(type, answers)} <= {int} and {*answers}.issubset(range(most)):
            slots[rows] = answers
            return slots
        chances = np.eye(most)[slots]
        chances[rows] = [*map(self._chances, answers, views, held[rows].tolist(), repeat(most))]
        return chances

    def _chances(self, answer: Any, view: View, held: int, slots: int) -> list[float]:
        if isinstance(answer, WHOLE) and 0 <= answer < slots:
            return [slot == answer for slot in range(slots)]
        is_numbers = is_list(answer) and all(map(isinstance, answer, repeat(NUMBER)))
        if is_numbers and len(answer) in (held, slots):
            return [*answer] + [0.0] * (slots - len(answer))
        is_card = isinstance(answer, int | np.integer) and answer in view.hand
        hint = f"; for that card, return view.hand.index({answer})" * is_card
        raise KrigValueError(
            f"{self!r} returned {short_repr(answer)} for the hand {view.hand}. It must return a slot "
            f"from 0 to {len(view.hand) - 1}, or a probability for each{hint}"
        )

    def __repr__(self) -> str:
        return f"simple_policy({getattr(self, '__name__', 'function')[:100]})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle finds a function by its name, which the decorator has given to the policy."""
        function: Any = self.function
        module = sys.modules.get(getattr(function, "__module__", ""))
        named = getattr(module, getattr(function, "__qualname__", ""), None)
        if isinstance(named, SimplePolicy) and named.function is function:
            function.__qualname__ += ".function"
        return vars(self)


@overload
def simple_policy(
    function: Choice, /, *, memory: bool = False, searches: bool = False
) -> SimplePolicy: ...
@overload
def simple_policy(
    *, memory: bool = False, searches: bool = False
) -> Callable[[Choice], SimplePolicy]: ...
def simple_policy(
    function: Choice | None = None, /, *, memory: bool = False, searches: bool = False
) -> SimplePolicy | Callable[[Choice], SimplePolicy]:
    """Make a policy of a function that takes a `View` and returns the slot to lay, counted from 0.

    To play at random, return a probability for each card: then a seed still names the game, and
    `solve` is still exact. `memory=True` adds what the seat remembers to the view, and
    `searches=True` adds `view.fork` and `view.seat`.
    """
    make = partial(SimplePolicy, memory=memory, searches=searches)
    return make if function is None else make(function)
