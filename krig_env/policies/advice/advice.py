"""`Advice`: what an adviser makes of each slot of a hand."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from krig_env.engine import Floats, Ints
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True, eq=False)
class Advice(Tabulated):
    """How an adviser would lay a seat's next card, and what each slot is worth.

    Each array has an entry for each slot. Advice for a batch has the batch's axes before that one,
    and `advice[i]` picks from them.

    Attributes:
        chances: The probability that the adviser lays the slot; 0 for an empty one.
        values: The seat's expected score after it, from 0 to 1, if all seats play as the adviser
            from there; NaN for an empty slot, and once the seat's game is over.
        errors: The standard error of each value, from the worlds that were sampled.
        difference_errors: `[i, j]` is the standard error of `values[i] - values[j]`. The slots are
            tried in the same worlds, so it is mostly smaller than their own errors suggest.
        hand: The card in the slot, or 0.
    """

    chances: Floats
    values: Floats
    errors: Floats
    difference_errors: Floats = field(repr=False)
    hand: Ints = field(repr=False)

    def __getitem__(self, index: Any) -> Advice:
        return Advice(
            chances=self.chances[index],
            values=self.values[index],
            errors=self.errors[index],
            difference_errors=self.difference_errors[index],
            hand=self.hand[index],
        )

    def _title(self) -> str:
        return "Advice" if self.hand.ndim == 1 else "Advice for the first hand"

    def _rows(self) -> Rows:
        first = self[(0,) * (self.hand.ndim - 1)]
        rows = [["", "card", "chance to lay", "expected score", "standard error"]]
        for slot, card in enumerate(first.hand.tolist()):
            if card:
                chance = f"{first.chances[slot]:.0%}"
                value = f"{first.values[slot]:.1%}"
                error = f"{first.errors[slot]:.1%}"
                rows.append([f"slot {slot}", str(card), chance, value, error])
        return rows
