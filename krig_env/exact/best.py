"""The solver's optimal policy, as a function of "full" observations."""

import numpy as np

from krig_env.engine.explore import find_nodes
from krig_env.engine.games import Games
from krig_env.engine.observe import fields, width
from krig_env.engine.state import Array, entry
from krig_env.errors import KrigValueError
from krig_env.exact.graph import Graph
from krig_env.rules import Rules


class BestPolicy:
    """Takes one observation or a batch, and returns as many slots. It needs no masks."""

    observation = "full"

    def __init__(self, rules: Rules, graph: Graph, slots: Array) -> None:
        self.rules, self.keys, self.index, self.slots = rules, graph.keys, graph.index, slots

    def __call__(self, observations: Array, masks: Array = None) -> Array:
        seen = np.asarray(observations, np.float32)
        if seen.ndim not in (1, 2) or seen.shape[-1] != width(self.rules, "full"):
            raise KrigValueError("the best policy needs observation='full', under the solved rules")
        if not (np.abs(seen) <= 1).all():
            raise KrigValueError("the best policy needs raw observations, which lie from -1 to 1")
        games = self._games(np.atleast_2d(seen))
        nodes = np.empty(len(games), np.int64)
        find_nodes(*games.arrays, self.keys, self.index, nodes)
        state = games.state
        decides = (state["hand"][:, 0] > 1) & (state["laying"] & 1 == 1)
        if (decides & (nodes == 0) & (state["count"][:, 1:].sum(axis=1) > 0)).any():
            raise KrigValueError("this position cannot arise from the solved deal and opponents")
        slots = self.slots[nodes].astype(np.int64)
        return slots if seen.ndim == 2 else slots[0]

    def _games(self, seen: Array) -> Games:
        """The games that these observations show."""
        rules, where = self.rules, fields(self.rules, "full")
        seats, deck = rules.players, rules.deck_size

        def read(name: str, scale: int, absent: Array = 0) -> Array:
            if name not in where:
                return absent
            return np.rint(seen[:, where[name]].clip(0) * scale).astype(np.int64)

        games = Games(rules, len(seen))
        state, bits = games.state, 1 << np.arange(seats)
        cards = read("cards", rules.ranks).reshape(-1, seats, deck)
        state["cards"][:, :seats, :deck] = cards + 1
        state["count"][:, :seats] = counts = (cards > 0).sum(axis=2)
        state["hand"][:, :seats] = np.minimum(counts, read("hand_sizes", rules.hand))
        state["side"][:, :seats] = np.minimum(counts, read("side_sizes", deck))
        state["alive"] = (counts > 0) @ bits
        state["fight"] = read("in_fight", 1, counts > 0) @ bits
        state["downs"] = read("downs_left", rules.face_down, read("face_down", 1))[:, 0]
        table, layers = (
            read("table", rules.ranks),
            read("table_layers", deck * (rules.face_down + 1)),
        )
        laid = entry.py_func(layers - 1, read("table_seats", seats) - 1, table + 1)  # type: ignore[attr-defined]
        state["table"][:, :deck], state["table_size"] = laid, (table > 0).sum(axis=1)
        if (counts.sum(axis=1) + state["table_size"] > deck).any():
            raise KrigValueError("this observation shows more cards than the deck has")
        return games
