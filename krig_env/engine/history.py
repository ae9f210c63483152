"""`History`: how each game of a batch came to stand as it does. `Replay` plays that again."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from krig_env.core.errors import KrigRuntimeError
from krig_env.core.rules import Piles, Rules
from krig_env.engine import features, kernels
from krig_env.engine.compiler import Ints, Records, Variant
from krig_env.engine.params import with_deal
from krig_env.engine.slot_log import SlotLog

Arrays: TypeAlias = tuple[Records, Records, Records | None]
"""A batch's state, params and beliefs, with which most kernels' arguments begin."""


class Origin(NamedTuple):
    """What a game began from. With its rules and its slots, that is the whole game."""

    seed: int
    number: int
    deal: Piles | None
    shuffle: bool


class History:
    """The origin of each game of a batch, and the slots that have been laid in it since.

    Args:
        state: The batch's records.
        rules: Its rules.
        deal: The piles that its games start from, or None.
        shuffle: Whether each of those piles is shuffled.
        keeps_log: Whether slots are logged.

    Attributes:
        log: The slots.
    """

    def __init__(
        self, state: Records, rules: Rules, deal: Piles | None, shuffle: bool, keeps_log: bool
    ) -> None:
        self.state = state
        self.rules = rules
        self.log = SlotLog(rules, len(state) if keeps_log else 0)
        self._deal = deal
        self._shuffle = shuffle
        self._own_origins: dict[int, Origin] = {}  # of games that were given a deal of their own

    def note_deal(self, rows: Ints, deal: Piles | None, shuffle: bool) -> None:
        """Note that some rows have been dealt: from these piles, or with None as the batch is."""
        if deal is None and not self._own_origins:
            return
        for row in rows.tolist():
            self._own_origins.pop(row, None)
            if deal is not None:
                self._own_origins[row] = self.origin(row)._replace(deal=deal, shuffle=shuffle)

    def origin(self, row: int = 0) -> Origin:
        """Return what the game in a row began from."""
        seed = int(self.state["seed"][row])
        number = int(self.state["number"][row])
        own = self._own_origins.get(row)
        if own is not None and (own.seed, own.number) == (seed, number):
            return own
        return Origin(seed, number, self._deal, self._shuffle)

    def has_own_deal(self, row: int) -> bool:
        """Return whether a game began from other piles than the batch's."""
        return self.origin(row).deal is not self._deal

    def is_logged(self, row: int = 0) -> bool:
        """Return whether a game's origin and slots give it again, which a world's do not."""
        return len(self.log.ring) > 0 and bool(self.state["is_logged"][row])

    def has_outgrown_log(self, row: int = 0) -> bool:
        """Return whether a game was logged, until its archived slots took too much room."""
        return not self.is_logged(row) and bool(self.state["archived"][row])

    def slots_laid(self, row: int = 0) -> Ints:
        """Return a logged game's slots since its deal, as they are held: (layers, seats)."""
        if not self.is_logged(row):
            raise KrigRuntimeError("this game was never dealt, or has outgrown its log of slots")
        return self.log.read(self.state, row)


class Replay:
    """Some logged games, dealt again in the same rows of other arrays, to be laid as they were.

    Args:
        history: That of the real games, which stay as they are.
        rows: Which of them.
        copies: The arrays to play in. Their beliefs follow the games, and their params log nothing.
    """

    def __init__(self, history: History, rows: Ints, copies: Arrays) -> None:
        self._history = history
        self._rows = rows
        self._copies = copies
        self._layers = history.state["layers"][rows]
        state, params, beliefs = copies
        self._variant = Variant(features.for_rules(history.rules, bool(params["shaped"][0])))
        for place, row in enumerate(rows.tolist()):
            seed, number, deal, shuffle = history.origin(row)
            state["seed"][row] = seed
            state["number"][row] = number
            own_params = params
            if history.has_own_deal(row):
                own_params = with_deal(params, history.rules, deal, shuffle)
            only_row = rows[place : place + 1]
            kernels.start_games(state, own_params, beliefs, only_row, variant=self._variant)

    def lay_all(self) -> None:
        """Bring every game to where the real one stands."""
        for row in self._rows.tolist():
            self._lay(row, self._history.slots_laid(row))

    def layer_by_layer(self) -> Iterator[Ints]:
        """Do the same a layer at a time. Before each, yield the rows in which it will be laid."""
        slots = {row: self._history.slots_laid(row) for row in self._rows.tolist()}
        for layer in range(self._layers.max(initial=0)):
            still_behind = self._rows[self._layers > layer]
            yield still_behind
            for row in still_behind.tolist():
                self._lay(row, slots[row][layer : layer + 1])

    def _lay(self, row: int, slots: Ints) -> None:
        if len(slots):
            ring = self._history.log.ring
            kernels.lay_slots(*self._copies, ring, row, slots, variant=self._variant)
