"""`KrigTorchEnv`: the vector env in PyTorch's tensors, on the CPU or on a GPU."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from numpy.typing import ArrayLike
from torch import Tensor

from krig_env.core.checks import is_list, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.engine import LOST, WON, Step
from krig_env.envs import vector
from krig_env.envs.config import EnvKeywords
from krig_env.envs.core import EnvCore
from krig_env.envs.gpu import gpu_of
from krig_env.envs.gpu_core import GpuCore, on_host
from krig_env.envs.quick_steps import SMALL_BATCH, QuickSteps, TensorStep, tensor_infos
from krig_env.envs.rows import config_for_rows
from krig_env.envs.seeding import Seeds
from krig_env.envs.sub_envs import SubEnvs
from krig_env.envs.vector import Infos, KrigVectorEnv, check_autoreset_mode

if TYPE_CHECKING:
    from krig_env.envs.series import Series
    from krig_env.policies.contract import Policies, Policy

Array: TypeAlias = Any
"""What the core works in: NumPy's arrays on the CPU, which are quicker, and tensors on a GPU."""

OWN_KEYWORDS = ("id", "device", *vector.OWN_KEYWORDS)
INT64 = np.dtype(np.int64)


class KrigTorchEnv(KrigVectorEnv):
    """Many games of War as a Gymnasium vector env that takes and returns tensors.

    Make it with `krig_env.torch_env`, which explains the arguments. It plays the games of
    `KrigVectorEnv` with `numeric_info`, and has the same methods.

    Attributes:
        device: Where its games and its tensors are.
    """

    def __init__(
        self,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        *,
        id: str = "Krig-v0",
        device: str | torch.device = "cpu",
        opponent: Policies = "top",
        seat: int = 0,
        max_episode_steps: int | None = None,
        num_threads: int = 1,
        series: Series | None = None,
        **keywords: Unpack[EnvKeywords],
    ) -> None:
        mode = check_autoreset_mode(autoreset_mode)
        keywords.setdefault("numeric_info", True)
        config, size = config_for_rows(
            num_envs, opponent, keywords, OWN_KEYWORDS, seat, max_episode_steps, num_threads
        )
        if not config.numeric_info:
            raise KrigValueError("a tensor holds no text: leave out numeric_info=False")
        gpu = gpu_of(device)
        if gpu is None:
            core = EnvCore.undealt(config, size, opponent, series)
        elif series is None:
            core = GpuCore(config, size, opponent, gpu, mode is AutoresetMode.DISABLED)
        else:
            raise KrigValueError("evaluate scores on the CPU: let make_env pass device='cpu'")
        super().__init__(autoreset_mode=mode, core=core)
        self._sub_envs = SubEnvs(core, id)
        self._device = torch.device("cpu") if gpu is None else gpu.device
        self._is_on_gpu = gpu is not None
        self._agents = len(config.agents)
        self._everyone = self._array(self._everyone)
        self._game_of_row = self._array(np.arange(self.num_envs) // self._agents)
        self._tensor: Callable[[Array], Tensor] = torch.from_numpy if gpu is None else _as_it_is
        is_plain = gpu is None and series is None and self._agents == 1
        self._quick = None
        if is_plain and size <= SMALL_BATCH and mode is AutoresetMode.NEXT_STEP:
            self._quick = QuickSteps(core.stepper)

    @property
    def device(self) -> torch.device:
        """Where its games and its tensors are."""
        return self._device

    @property
    def _library(self) -> ModuleType:
        """NumPy or PyTorch, for the functions that both have."""
        return torch if self._is_on_gpu else np

    def _array(self, values: object) -> Array:
        """Return some values as the core's kind of array."""
        if self._is_on_gpu:
            return torch.as_tensor(values, device=self._device)
        return np.asarray(on_host(values))

    def reset(  # type: ignore[override]
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Tensor, Infos]:
        """Deal the games.

        Args:
            seed: Game i gets `seed + i`, or the i-th seed of a list. With None each deals its next.
            options: "reset_mask" says which rows to deal, and "deal" gives their piles. On a GPU, a
                reset with nothing but that mask reads nothing back.

        Returns:
            The observations and `info`.
        """
        chosen = self._deal(seed, options)
        if self.render_mode == "human":
            self.core.render(0, self.metadata)
        observations, masks = self.core.observe()
        present = self._by_row(chosen)
        library = self._library
        rounds, wars = (library.zeros_like(chosen, dtype=library.int64) for _ in range(2))
        ends = library.zeros_like(present, dtype=library.int8)
        infos = self._infos(masks * present[:, None], rounds, wars, ends, present)
        return self._tensor(observations), infos

    def _deal(self, seed: Seeds, options: Mapping[str, Any] | None) -> Array:
        if not isinstance(options, Mapping) or "reset_mask" not in options:
            return super()._deal(seed, options)
        chosen = self._games_in(options["reset_mask"])
        core = self.core
        goes_on = core.is_dealt and not core.seeder.starts_anew and core.dealer is None
        if goes_on and seed is None and len(options) == 1:
            core.deal_next(chosen)
            self._stop_waiting(chosen)
            return chosen
        return super()._deal(seed, {**options, "reset_mask": np.asarray(on_host(chosen))})

    def _games_in(self, mask: Any) -> Array:
        """Check a "reset_mask", and return which games have a row in it."""
        if isinstance(mask, Tensor):
            is_mask = mask.dtype == torch.bool
        else:
            is_mask = is_list(mask) and np.asarray(mask).dtype == bool
        if not is_mask:
            raise KrigTypeError(f"reset_mask must be a tensor of bools, not {short_repr(mask)}")
        rows = self._array(mask)
        if rows.shape != (self.num_envs,):
            raise KrigValueError(
                f"reset_mask must have shape ({self.num_envs},), not {tuple(rows.shape)}"
            )
        return self._by_game(rows)

    def step(  # type: ignore[override]
        self, actions: Tensor | ArrayLike
    ) -> TensorStep:
        """Lay one card in every game. On a GPU that is queued, and nothing is read back.

        Args:
            actions: A slot for each row.

        Returns:
            New tensors: the observations, the rewards, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: Before the first reset. On the CPU also if a game has ended and autoreset
                is disabled; on a GPU that game stays as it is.
            KrigValueError: If an action is no slot. On the CPU no card has then moved. On a GPU
                only its own game stands still, and a later call raises the error.
        """
        given = actions if self._is_on_gpu else on_host(actions)
        if self._quick is not None and self._is_usual(given):
            return self._quick.step(given)  # type: ignore[arg-type]
        return self._any_step(given)

    def _is_usual(self, actions: object) -> bool:
        """Return whether a step has nothing to convert, refuse, ask or draw."""
        core = self.core
        return (
            isinstance(actions, np.ndarray)
            and actions.dtype is INT64
            and actions.shape == (self.num_envs,)
            and core.is_dealt
            and not core.seating.python_seats
            and core.renderer.mode != "human"
        )

    def _any_step(self, actions: object) -> TensorStep:
        """Do `step` on either device and in any mode."""
        step = self._step(actions)
        if self._agents > 1:
            step = self._ending_together(step)
        finals = None
        if self._autoreset_mode is AutoresetMode.SAME_STEP:
            finals = self._finals(step)
            step = self.core.restarted(step, ~step.active[:: self._agents])
        elif step.ended and self._autoreset_mode is AutoresetMode.DISABLED:
            self._waiting = np.flatnonzero(~step.active[:: self._agents])
        library = self._library
        everyone = library.asarray(self._everyone, copy=True)
        infos = self._infos(step.masks, step.rounds, step.wars, step.ends, everyone)
        if finals:
            infos.update(finals)
        if self.core.renderer.mode == "human":
            self.core.render(0, self.metadata)
        tensor = self._tensor
        return (
            tensor(step.observations),
            tensor(library.asarray(step.rewards, dtype=library.float32)),
            tensor(step.terminated),
            tensor(step.truncated),
            infos,
        )

    def _ending_together(self, step: Step) -> Step:
        """Let a seat that is out stay active, and end its episode in the game's last step."""
        is_running = self._by_game(step.active)
        has_ending = self._by_game(step.terminated | step.truncated)
        done = self._by_row(has_ending & ~is_running)
        terminated = done & (step.terminated | (step.ends == LOST))
        return step._replace(terminated=terminated, active=self._by_row(is_running))

    def _by_game(self, rows: Array) -> Array:
        """Return for each game whether any of its rows is true."""
        return rows.reshape(-1, self._agents).any(1)

    def _by_row(self, games: Array) -> Array:
        """Return each game's value for each of its rows."""
        return games if self._agents == 1 else games[self._game_of_row]

    def _finals(self, step: Step) -> Infos:
        """Return the last observations and `info` of the episodes that have just ended, or 0s."""
        done = ~step.active
        is_over = done[:: self._agents]
        masks = step.masks * done[:, None]
        rounds = step.rounds * is_over
        wars = step.wars * is_over
        has_ended = self._tensor(done)
        return {
            "final_obs": self._tensor(step.observations * done[:, None]),
            "final_info": self._infos(masks, rounds, wars, step.ends * done, done),
            "_final_obs": has_ended,
            "_final_info": has_ended,
        }

    def _infos(
        self, masks: Array, rounds: Array, wars: Array, ends: Array, present: Array
    ) -> Infos:
        """Return `info` in tensors. `rounds` and `wars` are by game, and the others by row."""
        library = self._library
        arrays = (
            masks.view(library.bool),
            self._by_row(rounds),
            self._by_row(wars),
            ends == WON,
            library.asarray(ends, dtype=library.int64),
            present,
        )
        return tensor_infos(*map(self._tensor, arrays))

    def action_masks(self) -> Tensor:  # type: ignore[override]
        """Return which slots hold a card to lay, for each row."""
        return self._tensor(super().action_masks())

    def suggest(self, policy: Policy) -> Tensor:  # type: ignore[override]
        """Return each row's action by a `policy`, as `KrigEnv.suggest` does."""
        return torch.as_tensor(super().suggest(policy), device=self._device)


def _as_it_is(tensor: Tensor) -> Tensor:
    return tensor
