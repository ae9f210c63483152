"""The compiled game. This file is its one face: nothing outside reads its records."""

from krig_env.engine.ahead import Branches, Lookahead
from krig_env.engine.cache import FINGERPRINT
from krig_env.engine.callers import Caller, Player
from krig_env.engine.games import MAX_GAMES, Games, Step
from krig_env.engine.jit import before_compiling
from krig_env.engine.numbering import Numbering
from krig_env.engine.observe import OBSERVATIONS, Sight, fields, lows, width
from krig_env.engine.overview import overview_width
from krig_env.engine.scripts import SCRIPTS
from krig_env.engine.series import OUTCOME, outcomes_of, play_orders, play_series
from krig_env.engine.state import (
    CAP,
    CYCLE,
    DRAW,
    ENDS,
    LOST,
    NOBODY,
    PLAYING,
    WON,
    Bools,
    Floats,
    Ints,
    Records,
)
from krig_env.engine.tree import Nodes, Tree, as_held

__all__ = [
    "CAP",
    "CYCLE",
    "DRAW",
    "ENDS",
    "FINGERPRINT",
    "LOST",
    "MAX_GAMES",
    "NOBODY",
    "OBSERVATIONS",
    "OUTCOME",
    "PLAYING",
    "SCRIPTS",
    "WON",
    "Bools",
    "Branches",
    "Caller",
    "Floats",
    "Games",
    "Ints",
    "Lookahead",
    "Nodes",
    "Numbering",
    "Player",
    "Records",
    "Sight",
    "Step",
    "Tree",
    "as_held",
    "before_compiling",
    "fields",
    "lows",
    "outcomes_of",
    "overview_width",
    "play_orders",
    "play_series",
    "width",
]
