"""Krig as the OpenSpiel game "python_krig", which importing this package registers.

The game's parameters are the fields of `Rules`. Each layer is one simultaneous node, where a seat
with nothing to decide has the one action 0. Each chance node draws one card, and its action is that
card. Returns are the env's rewards, but the cap pays as a draw.

Examples:
    >>> import pyspiel
    >>> import krig_env.openspiel
    >>> game = pyspiel.load_game("python_krig", {"variant": "choose", "ranks": 3})
"""

from krig_env.core.checks import require

require("pyspiel", "openspiel")

import pyspiel  # noqa: E402

from krig_env.openspiel.game import KrigGame, game_type  # noqa: E402
from krig_env.openspiel.policy import KrigPolicy  # noqa: E402
from krig_env.openspiel.resampler import resample  # noqa: E402
from krig_env.openspiel.state import KrigState  # noqa: E402

__all__ = ["KrigGame", "KrigPolicy", "KrigState", "resample"]

pyspiel.register_game(game_type(has_tensor=True), KrigGame)
