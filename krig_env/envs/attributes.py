"""`EnvAttributes`: an env's keywords as its attributes. Setting one takes effect, or is refused."""

from __future__ import annotations

from operator import attrgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from krig_env.core.checks import true_or_false
from krig_env.core.errors import KrigAttributeError
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.envs.config import SETTINGS
from krig_env.envs.core import EnvCore
from krig_env.envs.rendering import check_render_mode

if TYPE_CHECKING:
    from krig_env.policies.contract import Policies


class Fixed:
    """A setting that is fixed when the env is made."""

    def __init__(self, name: str) -> None:
        self._name = name
        holder = "core.config.rules" if name in RULE_NAMES else "core.config"
        self._read = attrgetter(f"{holder}.{name}")

    def __get__(self, env: EnvAttributes | None, owner: type) -> Any:
        return self if env is None else self._read(env)

    def __set__(self, env: EnvAttributes, value: object) -> None:
        # Compared as text, since `==` gives no single answer for an array.
        if not hasattr(env, "core") or repr(value) != repr(self._read(env)):
            raise KrigAttributeError(
                f"{self._name} is fixed when an env is made: make a new env to change it"
            )


class EnvAttributes:
    """The attributes that every env has. It holds no state: each is read from the env's `core`.

    Every setting that has no property here is `Fixed`, by the loop below the class.
    """

    core: EnvCore
    rules: Rules
    observation_fields: dict[str, slice]

    if TYPE_CHECKING:

        def __getattr__(self, setting: str) -> Any: ...

    @property
    def opponent(self) -> Policies:
        """Who plays the other seats; in a batch, those of its first game."""
        return self.core.opponents[0]

    @opponent.setter
    def opponent(self, opponent: Policies) -> None:
        self.core.set_opponent(opponent)

    @property
    def render_mode(self) -> str | None:
        """What `render` does: "ansi", "rgb_array", "human" or None."""
        return self.core.renderer.mode

    @render_mode.setter
    def render_mode(self, mode: str | None) -> None:
        self.core.renderer.mode = check_render_mode(mode)

    @property
    def reveal(self) -> bool:
        """Whether `render` shows the hidden cards too."""
        return self.core.renderer.reveal

    @reveal.setter
    def reveal(self, reveal: bool) -> None:
        self.core.renderer.reveal = true_or_false("reveal", reveal)

    @property
    def np_random(self) -> np.random.Generator:
        """A generator that wrappers may draw from. Assigning one starts new games at the reset."""
        return self.core.seeder.rng

    @np_random.setter
    def np_random(self, rng: np.random.Generator) -> None:
        self.core.seeder.rng = rng

    @property
    def np_random_seed(self) -> int:
        """The seed that gives these games again, or -1 if there is no such seed."""
        return self.core.seeder.seed

    def _repr_html_(self) -> str | None:
        """Show the first game's picture in a notebook."""
        return self.core.html()


for _name in (*SETTINGS, "observation_fields"):
    if not hasattr(EnvAttributes, _name):
        setattr(EnvAttributes, _name, Fixed(_name))
