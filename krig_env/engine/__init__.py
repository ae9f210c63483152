"""The compiled game. This file is its one face: nothing outside reads its records."""

from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.cache import FINGERPRINT
from krig_env.engine.compiler.jit import while_compiling
from krig_env.engine.game.state import CAP, CYCLE, DRAW, ENDS, LOST, NOBODY, PLAYING, WON
from krig_env.engine.games import MAX_GAMES, Games, Step
from krig_env.engine.observations.fields import (
    OBSERVATIONS,
    ObservationSpec,
    decode,
    fields,
    lows,
    width,
)
from krig_env.engine.params import WORTH_POWER
from krig_env.engine.python_policy import Player, PythonPolicy
from krig_env.engine.scripted.policies import SCRIPTS
from krig_env.engine.whole_games import OUTCOME, outcomes_of, play_orders, play_series
