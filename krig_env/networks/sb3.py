"""Stable-Baselines3 models as policies. PyTorch is imported only once there is a model."""

import copy
import inspect
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.files import Where
from krig_env.networks.logit_policy import LogitPolicy, Normalization, Setting, setting_of
from krig_env.networks.network import Layers, Network
from krig_env.networks.wrappers import normalization_of

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy

# By their repr, so that one with other parameters than the default is not mistaken for ours.
TORCH_ACTIVATIONS = {
    "ReLU()": "relu",
    "Tanh()": "tanh",
    "ELU(alpha=1.0)": "elu",
    "LeakyReLU(negative_slope=0.01)": "leaky_relu",
    "SiLU()": "silu",
}
_ONE_AT_A_TIME = threading.Lock()  # an SB3 policy keeps its last distribution on itself


def from_sb3(
    model: "BaseAlgorithm | BasePolicy", env: object = None, *, deterministic: bool = True
) -> "Network | TorchPolicy":
    """A snapshot of a PPO, A2C, DQN, MaskablePPO, QRDQN or RecurrentPPO model, as a policy.

    It takes a model's bare `policy` too. `env` is one of our envs or an id, by default the model's
    own; its `VecNormalize` or `NormalizeObservation` is kept.
    A plain network becomes a `Network`, which plays without PyTorch and can be saved.
    """
    module = getattr(model, "policy", model)
    if not all(hasattr(module, part) for part in ("predict", "forward", "observation_space")):
        raise KrigTypeError(
            "model must be a Stable-Baselines3 model, such as PPO(...), or the policy of one, "
            f"not {short_repr(model)}"
        )
    if env is None and (env := getattr(model, "env", None)) is None:
        raise KrigValueError(
            'the model has no env, as after load: name its own, such as env="KrigChoose-v1"'
        )
    policy = TorchPolicy(model, setting_of(env), deterministic)
    policy.normalization = _normalization(model, env)
    with suppress(NotPlain):
        return policy.as_network()
    return policy


class NotPlain(KrigValueError):
    """A model is more than a weights file can hold."""


class TorchPolicy(LogitPolicy):
    """A copy of a model's network, played by PyTorch. It never draws from PyTorch's generator."""

    def __init__(
        self,
        model: Any,
        setting: Setting,
        deterministic: bool = True,
    ) -> None:
        module, epsilon = getattr(model, "policy", model), getattr(model, "exploration_rate", None)
        masked = "action_masks" in inspect.signature(module.predict).parameters
        epsilon = None if epsilon is None else float(epsilon)
        super().__init__(setting, deterministic, masked, epsilon, None)
        actions = getattr(model.action_space, "n", model.action_space)
        self._check_fit("the model", model.observation_space.shape, actions)
        self.algorithm = type(model).__name__
        if not any(hasattr(module, part) for part in ("get_distribution", "q_net", "quantile_net")):
            raise KrigTypeError(f"{self.algorithm} has neither an actor nor a Q-network")
        last = getattr(getattr(module, "action_dist", None), "distribution", None)
        left_out = {id(last): None, id(module.optimizer): None}
        self.module = copy.deepcopy(module, left_out).cpu().eval().requires_grad_(False)
        if not all(weights.isfinite().all() for weights in self.module.parameters()):
            raise KrigValueError("the model's weights hold NaN or infinity")
        if lstm := getattr(module, "lstm_actor", None):
            self.state_size = 2 * lstm.num_layers * lstm.hidden_size

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, state: np.ndarray | None = None
    ) -> np.ndarray:
        import torch

        size = self.module.observation_space.shape[0]
        inputs = torch.tensor(self._inputs(observations, size)).reshape(-1, size)
        with _ONE_AT_A_TIME, torch.no_grad():
            ratings = self._rate(inputs, np.asarray(masks, bool), state).numpy()
        return self._choose(ratings.reshape(np.shape(masks)), masks)

    def _rate(self, inputs: Any, masks: np.ndarray, state: np.ndarray | None) -> Any:
        import torch

        module = self.module
        if hasattr(module, "q_net"):
            return module.q_net(inputs)
        if hasattr(module, "quantile_net"):
            return module.quantile_net(inputs).mean(dim=1)
        if hasattr(module, "lstm_actor"):
            if state is None:
                raise KrigTypeError(
                    f"a recurrent policy takes a state of (rows, {self.state_size})"
                )
            shape = len(inputs), 2, module.lstm_actor.num_layers, module.lstm_actor.hidden_size
            before = torch.tensor(state).reshape(shape).permute(1, 2, 0, 3).contiguous()
            chances, after = module.get_distribution(inputs, (*before,), torch.zeros(len(inputs)))
            state[:] = torch.stack(after).permute(2, 0, 1, 3).reshape(state.shape).numpy()
        else:
            chances = module.get_distribution(inputs, *[masks] * self.masked)
        # `predict` takes the highest probability, and two logits may round to the same one.
        return chances.distribution.probs if self.deterministic else chances.distribution.logits

    def as_network(self, critic: Layers | None = None, seeing: Layers | None = None) -> Network:
        """The same policy without PyTorch, if it is linear layers with one known activation."""
        import torch
        from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor

        module, quantiles = self.module, getattr(self.module, "n_quantiles", 1)
        if hasattr(module, "lstm_actor"):
            raise NotPlain("it is recurrent")
        values = getattr(module, "q_net", None) or getattr(module, "quantile_net", None)
        for part in (module, values or module):
            if _has_own_code(type(part)):
                raise NotPlain(f"it has code of its own, in {type(part).__name__}")
        extractor = values.features_extractor if values else module.pi_features_extractor
        for part in [extractor] if values else [extractor, module.mlp_extractor]:
            if type(part) not in (FlattenExtractor, MlpExtractor):
                raise NotPlain(f"it has its own extractor, {type(part).__name__}")
        if values:
            parts = [*(values.q_net if hasattr(values, "q_net") else values.quantile_net)]
        else:
            parts = [*module.mlp_extractor.policy_net, module.action_net]
        between = {repr(part) for part in parts[1::2]} or {"ReLU()"}
        linear = len(parts) % 2 and all(type(part) is torch.nn.Linear for part in parts[::2])
        if not linear or len(between) > 1 or not between <= TORCH_ACTIVATIONS.keys():
            raise NotPlain(f"it has the layers {', '.join(sorted({*map(repr, parts)}))}")
        *layers, (weight, bias) = [(part.weight, part.bias) for part in parts[::2]]
        # The mean of an action's quantiles is a linear layer too.
        weight, bias = (x.unflatten(0, (quantiles, -1)).mean(dim=0) for x in (weight, bias))
        return Network(
            [*layers, (weight, bias)],
            TORCH_ACTIVATIONS[between.pop()],
            self.setting,
            deterministic=self.deterministic,
            masked=self.masked,
            epsilon=self.epsilon,
            normalization=self.normalization,
            critic=critic,
            seeing_critic=seeing,
        )

    def save(self, path: Where) -> None:
        """Write a weights file, or say why this model does not fit in one."""
        try:
            self.as_network().save(path)
        except NotPlain as error:
            raise KrigValueError(
                f"this {self.algorithm} model cannot be written as a weights file, which holds "
                f"linear layers with one of {', '.join(TORCH_ACTIVATIONS)} between them: {error}"
            ) from None


def _has_own_code(kind: type) -> bool:
    """A subclass that only passes on arguments, as behaviour cloning's does, has none."""
    ours = ("stable_baselines3.", "sb3_contrib.", "torch.", "abc", "builtins", "typing")
    members = (
        x for one in kind.__mro__ if not one.__module__.startswith(ours) for x in vars(one).items()
    )
    return any(callable(value) and name != "__init__" for name, value in members)


def _normalization(model: Any, env: Any) -> Normalization | None:
    """A model that learned on rescaled observations would play badly without them, and silently."""
    steps, own = getattr(model, "num_timesteps", 0), getattr(model, "_vec_normalize_env", None)
    if found := normalization_of(env, steps) or (own and normalization_of(own, steps)):
        return found
    last, raw = (getattr(model, name, None) for name in ("_last_obs", "_last_original_obs"))
    if last is not None:
        rescaled = np.abs(last).max() > 1.001  # ours lie within 1
    else:  # `load(env=...)` drops that one. Only VecNormalize leaves the other, but in DQN
        told = own or hasattr(env, "norm_obs") or hasattr(model, "replay_buffer")
        rescaled = raw is not None and not told
    if rescaled or not np.isfinite(model.observation_space.high).all():
        raise KrigValueError(
            "the model learned behind VecNormalize or NormalizeObservation: pass that as env, "
            "such as env=VecNormalize.load(path, krig_env.sb3_env(...))"
        )
    return None
