"""The compiled game. This file is its one face: nothing outside reads its records."""

from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.compiler.cache import FINGERPRINT
from krig_env.engine.compiler.jit import while_compiling
from krig_env.engine.game.setup import WORTH_POWER
from krig_env.engine.game.state import CAP, CYCLE, DRAW, ENDS, LOST, NOBODY, PLAYING, WON
from krig_env.engine.games import MAX_GAMES, Games, Step
from krig_env.engine.knowledge.fields import OBSERVATIONS, Sight, decode, fields, lows, width
from krig_env.engine.players.callers import Caller, Player
from krig_env.engine.players.scripts import SCRIPTS
from krig_env.engine.search.all_cards import overview_width
from krig_env.engine.search.branches import branch, branch_plainly
from krig_env.engine.search.lookahead import Lookahead
from krig_env.engine.search.numbering import Numbering
from krig_env.engine.search.position import Position, Worlds
from krig_env.engine.search.silu import quick_silu
from krig_env.engine.search.solver import Layer, solve_layer
from krig_env.engine.search.tree import Nodes, Tree, as_held
from krig_env.engine.search.worlds import BY_HANDS, BY_SORTED_HANDS
from krig_env.engine.whole_games import OUTCOME, outcomes_of, play_orders, play_series
