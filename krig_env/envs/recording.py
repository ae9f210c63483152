"""From an env to a record, and back."""

from dataclasses import asdict, replace
from itertools import islice
from typing import Any

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from krig_env.core.checks import check_int
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import RULE_NAMES, check_deal, rules_from
from krig_env.engine import PLAYING
from krig_env.envs.adapter import NOT_RUNNING
from krig_env.envs.ids import IDS
from krig_env.envs.single import KrigEnv
from krig_env.formats.records import Recorder, load_record, replay


class RecordGame(gymnasium.Wrapper, RecordConstructorArgs):
    """Lets `save(path)` write the current episode, finished or not, for `krig replay`."""

    def __init__(self, env: gymnasium.Env) -> None:
        if not isinstance(inner := getattr(env, "unwrapped", None), KrigEnv):
            raise KrigTypeError("RecordGame wraps one env from gym.make, such as 'KrigChoose-v0'")
        RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._inner = inner
        self._recorder: Recorder | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        result = self.env.reset(seed=seed, options=options)
        games = self._inner._games
        self._recorder = Recorder(games, self._inner._given_deal(options))
        return result

    def step(self, action: Any) -> Any:
        if self._recorder is None:
            raise ResetNeeded(NOT_RUNNING)
        result = self.env.step(action)
        self._recorder.add_layer()
        return result

    def save(self, path: Where) -> None:
        if self._recorder is None:
            raise ResetNeeded(NOT_RUNNING)
        self._recorder.save(path)

    def _repr_html_(self) -> str | None:
        return self._inner._repr_html_()


def env_at(record: Where, layer: int, seat: int = 0, **keywords: Any) -> KrigEnv:
    """`KrigChoose-v1` in a record's rules, after so many of its layers, with the agent in `seat`.

    Every seat remembers what it did then. `observe()` gives the observation, and `step` plays on
    against the `opponent`. It takes the env's other keywords too, but no rules and no deal.
    """
    saved = load_record(record)
    if fixed := [name for name in (*RULE_NAMES, "deal") if name in keywords]:
        raise KrigValueError(f"{fixed[0]} cannot change the game in {record}: leave it out")
    rules, layer = rules_from(saved["rules"]), check_int("layer", layer, 0, saved["layers"])
    if saved["deal"] is not None:
        check_deal(rules, saved["deal"], from_deck=True)
    keywords = {**IDS["KrigChoose-v1"], **asdict(rules), **keywords}
    env = KrigEnv._seated_at(seat := check_int("seat", seat, 0, rules.players - 1), **keywords)
    env.spec = replace(gymnasium.spec("KrigChoose-v1"), kwargs=keywords)
    games = env._games
    source = next(islice(replay(saved), layer, None))
    origin = source.origin()
    games.start(origin.seed, origin.number, deal=origin.deal, shuffle=origin.shuffle)
    games.lay_slots(source.slots_laid())
    env._new_series, env._dealt, env._np_random_seed = False, True, saved["seed"]
    env._np_random = np.random.default_rng(saved["seed"])
    env._running = games.read("end", 0) == PLAYING and bool(games.read("alive", 0) >> seat & 1)
    return env
