"""The compiled game. Python code outside it uses the names below.

Only the code that asks and seats policies, and the kernels of search, solvers and training, reach
further in: to the records of `game/state.py` and the parts that work on them.
"""

from krig_env.engine.compiler import Bools, Floats, Ints, Records, while_compiling
from krig_env.engine.compiler.cache import FINGERPRINT
from krig_env.engine.game.state import CAP, CYCLE, DRAW, ENDS, LOST, NOBODY, PLAYING, WON
from krig_env.engine.games import MAX_GAMES, Contents, Games
from krig_env.engine.history import Origin, Replay
from krig_env.engine.observations.fields import (
    OBSERVATIONS,
    ObservationSpec,
    decode,
    fields,
    lows,
    width,
)
from krig_env.engine.params import WORTH_POWER
from krig_env.engine.scripted.policies import SCRIPTED_POLICIES
from krig_env.engine.stepper import NO_ACTIONS, Step, Stepper, stepping_variant
from krig_env.engine.whole_games import (
    OUTCOME,
    SERIES_ROWS,
    deals_of,
    outcomes_of,
    play_orders,
    play_series,
)
