"""A wrapper that records the games of one environment."""

from typing import Any

import gymnasium
from gymnasium.error import ResetNeeded
from gymnasium.utils import RecordConstructorArgs

from krig_env.envs.adapter import NOT_RUNNING
from krig_env.envs.single import KrigEnv
from krig_env.errors import KrigTypeError
from krig_env.files import Where
from krig_env.formats.records import Recorder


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
