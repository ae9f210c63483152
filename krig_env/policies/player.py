"""`Player`: a policy that has been loaded and checked. All code behind the edge takes this."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

from krig_env.core.rules import Rules
from krig_env.engine import SCRIPTED_POLICIES, Bools, Floats, ObservationSpec
from krig_env.policies.answers import Answer, checked_answer


@dataclass(frozen=True, eq=False, repr=False)
class Player:
    """A policy with all that it asks for, read once. Later changes to a function do not count.

    `player_for` makes one of whatever a user may give. It is either scripted, and then runs inside
    the engine's step, or it has a function, which is asked before the step.

    Attributes:
        name: What tables call it.
        rules: The rules that it was checked for.
        scripted: The name of the scripted policy that it is, or None.
        function: Takes observations and masks, and gives slots or probabilities; or is None.
        obs_spec: What the function is shown.
        state_size: The width of the memory that it gets as a third argument, or 0 for none.
        searches: Whether it gets the keyword `position`.
        only_to_choose: Whether it need not be asked where a seat has no choice.
        all_seats_at_once: Whether one call is to serve all the seats that it has in a batch. That
            saves messages to another process, and suits a function without state or search.
        thread_safe: Whether several threads may be inside it at once.
        source: The object that the function was bound from. Players that share it are asked as one.
        around: Makes a context that is entered while it is asked.
    """

    name: str
    rules: Rules
    scripted: str | None = None
    function: Any = None
    obs_spec: ObservationSpec = ObservationSpec()  # noqa: RUF009 (it is a tuple)
    state_size: int = 0
    searches: bool = False
    only_to_choose: bool = False
    all_seats_at_once: bool = False
    thread_safe: bool = True
    source: object = None
    around: Callable[[], AbstractContextManager[object]] = nullcontext

    def __repr__(self) -> str:
        return f"<player {self.name}>"

    @property
    def sees_all(self) -> bool:
        """Whether it is shown the hidden cards, so that its score is no fair one."""
        return self.obs_spec.observation == "full"

    @property
    def remembers(self) -> bool:
        """Whether its seat must keep a belief for it."""
        if self.scripted:
            return SCRIPTED_POLICIES[self.scripted].remembers
        return self.obs_spec.remembers

    def ask(
        self,
        observations: Floats,
        masks: Bools,
        state: Floats | None,
        seat: int,
        lays: Bools | None = None,
        **keywords: object,
    ) -> Answer:
        """Call the function, and check what it returns.

        Args:
            observations: A row for each game.
            masks: Which slots hold a card.
            state: Its memory, if it has `state_size`.
            seat: The seat that it plays, for an error's message.
            lays: The rows in which that seat lays a card; by default all.
            **keywords: Passed on to the function.

        Returns:
            A slot for each row, or rows of probabilities that sum to 1.

        Raises:
            KrigError: If the answer is neither.
        """
        arguments = (observations, masks) if state is None else (observations, masks, state)
        with self.around():
            return checked_answer(self.function(*arguments, **keywords), masks.shape, seat, lays)
