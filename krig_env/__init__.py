"""The card game War (Krig) as a reinforcement-learning environment.

Importing the package registers its ids with Gymnasium, and does nothing else. The public names are
listed in `__init__.pyi`, and each is imported when it is first used.
"""

import lazy_loader

from krig_env.envs.ids import register_ids

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

register_ids()
