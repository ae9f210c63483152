"""A small game as a graph, which is all that the numerical methods know of it."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy import sparse

from krig_env.engine import Ints

Progress: TypeAlias = Callable[[str], object]  # gets a line of text now and then


def no_progress(text: str) -> None:
    """Drop `text`. This is the `Progress` of a caller who wants none."""


class Graph:
    """The nodes of a game, and the probabilities of moving between them.

    A seat is *free* if the solver chooses for it. The choices of all other seats, and chance, are
    already in the probabilities. The first nodes are the endings: a win for each seat, then a
    draw. The root is next.

    Args:
        endings: The number of endings.
        shapes: (nodes, 2): how many choices seats 0 and 1 have in each node. That is 1 for a seat
            that is not free, and 0 at an ending.
        moves: (rows, nodes): the probability of each next node. A node has a row for each pair of
            choices, and seat 1's vary fastest.

    Attributes:
        nodes: The number of nodes.
        root: The number of the node that the game starts in.
        first_rows: (nodes + 1,): node `i` has the rows `first_rows[i]` to `first_rows[i + 1] - 1`.
    """

    def __init__(self, endings: int, shapes: Ints, moves: sparse.csr_array) -> None:
        self.endings = endings
        self.shapes = shapes
        self.moves = moves
        self.nodes = len(shapes)
        self.root = endings
        self.first_rows = np.append(0, shapes.prod(axis=1).cumsum())

    @cached_property
    def owners(self) -> Ints:
        """The node of each row."""
        return np.repeat(np.arange(self.nodes, dtype=np.int32), np.diff(self.first_rows))
