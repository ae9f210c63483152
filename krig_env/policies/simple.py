"""`simple_policy`: a policy written for one game at a time, in real cards."""

import copy
import sys
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from typing import Any, TypeAlias, overload

import numpy as np

from krig_env.core.checks import is_list, short_repr, true_or_false
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.engine import Bools, Floats, Ints, width
from krig_env.policies.search.position import Position
from krig_env.policies.view import ObservationBatch, View

MAX_NAME = 100  # characters of a function's name in a message

ViewFunction: TypeAlias = Callable[[View], int | Sequence[float]]


class SimplePolicy:
    """A function of a `View`, as a policy for a batch. It is asked only where there is a choice.

    Args:
        function: Takes a view, and returns a slot or a probability for each card.
        memory: Whether the view has what the seat remembers.
        searches: Whether the view has `fork` and `seat`.
        rules: The rules whose observations it takes.
    """

    def __init__(
        self,
        function: ViewFunction,
        memory: bool,
        searches: bool = False,
        rules: Rules = Rules(variant="choose"),  # noqa: B008 (it is frozen)
    ) -> None:
        if not callable(function):
            raise KrigTypeError(
                f"simple_policy takes a function of a view, not {short_repr(function)}"
            )
        update_wrapper(self, function, assigned=("__name__", "__doc__"), updated=())
        self.function = function
        self.observation = "memory" if true_or_false("memory", memory) else "table"
        self.searches = true_or_false("searches", searches)
        self.decoding_rules = rules  # not `rules`, which says that a policy plays no others

    def for_rules(self, rules: Rules) -> "SimplePolicy":
        """Return a copy for the observations of these rules. It keeps a user's attributes."""
        bound = copy.copy(self)
        bound.decoding_rules = rules
        return bound

    def __call__(
        self, observations: Floats, masks: Bools, *, position: Position | None = None
    ) -> Ints | Floats:
        """Ask the function in each game in which the seat has two cards or more.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.
            position: The same games, if it searches.

        Returns:
            A slot for each row, or probabilities if any answer was no plain slot.
        """
        observations = np.asarray(observations)
        self._check_shape(observations)
        rows = np.flatnonzero(np.asarray(masks).sum(axis=-1) > 1)
        batch = ObservationBatch(
            self.decoding_rules,
            self.observation,
            observations[rows],
            seat=None if position is None else position.seat,
            position=None if position is None else position.part(rows),
        )
        views = batch.views()
        answers = [self.function(view) for view in views]

        slot_count = self.decoding_rules.slots
        slots = np.zeros(len(observations), np.int64)
        if set(map(type, answers)) <= {int} and set(answers).issubset(range(slot_count)):
            slots[rows] = answers
            return slots
        probabilities = np.eye(slot_count)[slots]
        probabilities[rows] = list(map(self._probabilities, answers, views))
        return probabilities

    def _check_shape(self, observations: Floats) -> None:
        expected = width(self.decoding_rules, self.observation)
        if observations.shape[1:] != (expected,):
            raise KrigValueError(
                f"{self!r} takes {self.observation!r} observations of shape (rows, {expected}), "
                f"not {observations.shape}; for other rules, call policy.for_rules(rules) first"
            )

    def _probabilities(self, answer: Any, view: View) -> list[float]:
        """Return one answer as a probability for each slot, or say what is wrong with it."""
        slot_count = self.decoding_rules.slots
        if isinstance(answer, int | np.integer | np.bool_) and 0 <= answer < slot_count:
            return [1.0 if slot == answer else 0.0 for slot in range(slot_count)]
        if _is_numbers(answer) and len(answer) in (len(view.hand), slot_count):
            return list(answer) + [0.0] * (slot_count - len(answer))
        message = (
            f"{self!r} returned {short_repr(answer)} for the hand {view.hand}. It must return a "
            f"slot from 0 to {len(view.hand) - 1}, or a probability for each"
        )
        if isinstance(answer, int | np.integer) and answer in view.hand:
            message += f"; for that card, return view.hand.index({answer})"
        raise KrigValueError(message)

    def __repr__(self) -> str:
        return f"simple_policy({getattr(self, '__name__', 'function')[:MAX_NAME]})"

    def __getstate__(self) -> dict[str, Any]:
        """Pickle finds a function by its name, which the decorator has given to the policy."""
        function: Any = self.function
        module = sys.modules.get(getattr(function, "__module__", ""))
        named = getattr(module, getattr(function, "__qualname__", ""), None)
        if isinstance(named, SimplePolicy) and named.function is function:
            function.__qualname__ += ".function"
        return vars(self)


def _is_numbers(answer: Any) -> bool:
    return is_list(answer) and all(isinstance(item, (int, float, np.number)) for item in answer)


@overload
def simple_policy(
    function: ViewFunction, /, *, memory: bool = False, searches: bool = False
) -> SimplePolicy: ...
@overload
def simple_policy(
    *, memory: bool = False, searches: bool = False
) -> Callable[[ViewFunction], SimplePolicy]: ...
def simple_policy(
    function: ViewFunction | None = None, /, *, memory: bool = False, searches: bool = False
) -> SimplePolicy | Callable[[ViewFunction], SimplePolicy]:
    """Make a policy of a function that takes a `View` of one game. Use it as a decorator.

    Args:
        function: Returns the slot to lay, counted from 0. To play at random, return a probability
            for each card: then a seed still names the game, and `solve` is still exact.
        memory: Whether the view has what the seat remembers, such as `view.known`.
        searches: Whether the view has `view.fork` and `view.seat`.

    Returns:
        The policy, or without a function a decorator that makes one.

    Examples:
        >>> @krig_env.simple_policy
        ... def mine(view):
        ...     return view.lowest if view.face_down else view.highest
    """
    make = partial(SimplePolicy, memory=memory, searches=searches)
    return make if function is None else make(function)
