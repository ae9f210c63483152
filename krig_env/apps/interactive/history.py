"""A recorded game as a whole: its scenes, and how it ended for each seat."""

from dataclasses import dataclass

from krig_env.core.scene import Scene


@dataclass(frozen=True)
class History:
    """Every position of a game, with all cards shown.

    Attributes:
        scenes: Scene `i` is the game after `i` layers, so there is one more than there are layers.
        slots: The record's: for each seat, a digit for each layer. Empty in the classic game.
        cycle_length: The rounds between two equal positions, if the game stopped at a cycle.
    """

    scenes: list[Scene]
    slots: list[str]
    cycle_length: int | None

    @property
    def layers(self) -> int:
        """How many layers were laid."""
        return len(self.scenes) - 1

    def round_of(self, layer: int) -> int:
        """Return the round that a layer belongs to. Layers count from 0, and rounds from 1."""
        return self.scenes[layer + 1].rounds

    def slot_laid(self, seat: int, layer: int) -> int | None:
        """Return the slot that a seat laid in a layer, or None if it laid no card from a hand."""
        holdings = self.scenes[layer].seats[seat]
        if layer == self.layers or not (holdings.lays and holdings.hand):
            return None
        slot = int(self.slots[seat][layer])
        return slot if slot < len(holdings.hand) else 0  # an empty slot means slot 0

    def choices(self, seat: int) -> dict[int, int]:
        """Return the slot that a seat laid in each layer in which it had several cards in hand."""
        choices = {}
        for layer, scene in enumerate(self.scenes):
            slot = self.slot_laid(seat, layer)
            if slot is not None and len(scene.seats[seat].hand) > 1:
                choices[layer] = slot
        return choices

    def tied_before(self, layer: int) -> list[int]:
        """Return the seats whose tie began the war that a layer belongs to, if they are still in.

        Args:
            layer: A layer of a war: any but the first of its round.
        """
        scene = self.scenes[layer]
        face_up = [laid for laid in scene.table if laid.face_up]
        newest = max(laid.layer for laid in face_up)
        cards = {laid.seat: laid.card or 0 for laid in face_up if laid.layer == newest}
        highest = max(cards.values())
        tied = [seat for seat, card in cards.items() if card == highest]
        return [seat for seat in tied if not scene.seats[seat].out]

    def last_layer_of(self, seat: int) -> int | None:
        """Return the layer in which a seat went out, or None if it never did."""
        for layer, after in enumerate(self.scenes[1:]):
            if after.seats[seat].out:
                return layer
        return None

    def score(self, seat: int) -> float | None:
        """Return a seat's share of the game's point, or None if it is still playing."""
        last = self.scenes[-1]
        if last.seats[seat].out:
            return 0.0
        if last.end is None and self.cycle_length is None:
            return None
        still_in = [holdings for holdings in last.seats if not holdings.out]
        return 1 / len(still_in)
