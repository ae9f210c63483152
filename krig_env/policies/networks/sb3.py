"""Stable-Baselines3 models as policies. PyTorch is imported only once there is a model."""

import copy
import inspect
import threading
from typing import TYPE_CHECKING, Any

import numpy as np

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigError, KrigTypeError, KrigValueError
from krig_env.core.files import Where, check_writable
from krig_env.formats.onnx_files import has_onnx_name
from krig_env.policies.networks.logit_policy import LogitPolicy, Normalization, Setting
from krig_env.policies.networks.network import Network
from krig_env.policies.networks.onnx_policy import OnnxPolicy, policy_class
from krig_env.policies.networks.wrappers import describe_env, normalization_of, setting_of

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy
    from torch import Tensor, nn

# By their repr, so that one with other parameters than the default is not mistaken for ours.
TORCH_ACTIVATIONS = {
    "ReLU()": "relu",
    "Tanh()": "tanh",
    "ELU(alpha=1.0)": "elu",
    "LeakyReLU(negative_slope=0.01)": "leaky_relu",
    "SiLU()": "silu",
}
LIBRARY_MODULES = ("stable_baselines3.", "sb3_contrib.", "torch.", "abc", "builtins", "typing")
# The parts of an SB3 policy that serve only its training.
NOT_CHOOSING = (
    *("value_net.", "mlp_extractor.value_net.", "vf_features_extractor."),
    *("lstm_critic.", "critic.", "q_net_target.", "quantile_net_target."),
)
_ONE_AT_A_TIME = threading.Lock()  # an SB3 policy keeps its last distribution on itself


def from_sb3(
    model: "BaseAlgorithm | BasePolicy", env: object = None, *, deterministic: bool = True
) -> "Network | TorchPolicy":
    """Make a policy of a Stable-Baselines3 model, as it is now.

    Args:
        model: A PPO, A2C, DQN, MaskablePPO, QRDQN or RecurrentPPO model, or the `policy` of one.
        env: The env that it learned in, or an id; by default the model's own. The policy repeats
            that env's `VecNormalize` or `NormalizeObservation`.
        deterministic: Whether it lays its likeliest slot, or samples one as `predict` does.

    Returns:
        A snapshot, which further training does not change. A plain network becomes a `Network`,
        which plays without PyTorch and is saved as a weights file. Any other, such as a recurrent
        one, is played by PyTorch, and is saved as an ONNX file: `save("mine.onnx")`.

    Raises:
        ValueError: If the env has a wrapper that a policy cannot repeat, such as a frame stack:
            score such an agent by `evaluate(model, make_env=...)`. Also if the model does not fit
            the env, or has lost the normalization that it learned with.

    Examples:
        >>> from stable_baselines3 import PPO
        >>> model = PPO("MlpPolicy", krig_env.sb3_env(16, id="KrigChoose-v1")).learn(100_000)
        >>> krig_env.from_sb3(model).save("mine.safetensors")
    """
    module = getattr(model, "policy", model)
    if not all(hasattr(module, part) for part in ("predict", "forward", "observation_space")):
        raise KrigTypeError(
            "model must be a Stable-Baselines3 model, such as PPO(...), or the policy of one, "
            f"not {short_repr(model)}"
        )
    if env is None:
        env = getattr(model, "env", None)
    else:
        check_same_observation(model, setting_of(env))
    if env is None:
        raise KrigValueError(
            'the model has no env, as after load: name its own, such as env="KrigChoose-v1"'
        )
    trained = getattr(model, "num_timesteps", None) != 0  # a model's `policy` does not say
    setting, normalization = describe_env(env, trained)
    own_wrapper = getattr(model, "_vec_normalize_env", None)
    if normalization is None and own_wrapper is not None:
        normalization = normalization_of(own_wrapper, trained)
    policy = TorchPolicy(model, setting, deterministic, normalization)
    if normalization is None and learned_rescaled(model, env):
        raise KrigValueError(
            "the model learned behind VecNormalize or NormalizeObservation: pass that as env, "
            "such as env=VecNormalize.load(path, krig_env.sb3_env(...)). Behind another wrapper, "
            "score it by krig_env.evaluate(agent, make_env=...)"
        )
    try:
        return policy.as_network()
    except NotPlain:
        return policy


def check_same_observation(model: object, setting: Setting) -> None:
    """Refuse to show a model another observation than its own env does.

    Args:
        model: Any agent. One without an env of ours that can still be asked passes.
        setting: That of the env in which it is to play.

    Raises:
        ValueError: If `observation` or `sort_hand` differs from that of `model.env`.
    """
    try:
        own = setting_of(getattr(model, "env", None)).obs_spec
    except KrigError:
        return
    for name, learned, shown in zip(own._fields, own, setting.obs_spec, strict=True):
        if learned != shown:
            raise KrigValueError(
                f"the model's own env has {name}={learned!r}, but this one has {name}={shown!r}, "
                f"so the model would misread it: build it with {name}={learned!r}"
            )


def learned_rescaled(model: Any, env: object) -> bool:
    """Look for signs that a model learned on rescaled observations, and would misread raw ones."""
    if not np.isfinite(model.observation_space.high).all():
        return True
    last_observations = getattr(model, "_last_obs", None)
    if last_observations is not None:
        return np.abs(last_observations).max() > 1.001  # ours lie within 1
    # `load(env=...)` drops those, but keeps the raw ones that VecNormalize makes SB3 store. They
    # prove nothing in a DQN, which always stores them, or beside a VecNormalize of rewards only.
    has_raw_observations = getattr(model, "_last_original_obs", None) is not None
    is_explained = (
        hasattr(model, "replay_buffer")
        or hasattr(env, "norm_obs")
        or getattr(model, "_vec_normalize_env", None) is not None
    )
    return has_raw_observations and not is_explained


class NotPlain(KrigValueError):
    """A model is more than a weights file can hold."""


class TorchPolicy(LogitPolicy):
    """A copy of a model's network, played by PyTorch. It never draws from PyTorch's generator.

    Args:
        model: An SB3 model, or the `policy` of one.
        setting: The rules that it learned, and what it is shown.
        deterministic: Whether it lays its likeliest slot, or samples one.
        normalization: How its env rescaled observations, if it did.
    """

    def __init__(
        self,
        model: Any,
        setting: Setting,
        deterministic: bool = True,
        normalization: Normalization | None = None,
    ) -> None:
        module = getattr(model, "policy", model)
        super().__init__(
            setting,
            deterministic=deterministic,
            masked="action_masks" in inspect.signature(module.predict).parameters,
            epsilon=getattr(model, "exploration_rate", None),
            normalization=normalization,
        )
        actions = getattr(model.action_space, "n", model.action_space)
        self._check_shapes("the model", model.observation_space.shape, actions)
        self.algorithm = type(model).__name__
        if not any(hasattr(module, part) for part in ("get_distribution", "q_net", "quantile_net")):
            raise KrigTypeError(f"{self.algorithm} has neither an actor nor a Q-network")
        self.module = _frozen_copy(module)
        if not all(weights.isfinite().all() for weights in self.module.parameters()):
            raise KrigValueError("the model's weights hold NaN or infinity")
        self.state_size = 0
        if hasattr(module, "lstm_actor"):  # its state is the hidden and cell values of each layer
            self.state_size = 2 * module.lstm_actor.num_layers * module.lstm_actor.hidden_size

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray, state: np.ndarray | None = None
    ) -> np.ndarray:
        """Choose for a batch of games.

        Args:
            observations: Of shape (rows, width).
            masks: Of shape (rows, slots), true where a slot holds a card.
            state: A recurrent model's memory, of shape (rows, `state_size`). It is updated.

        Returns:
            A slot for each row if it is deterministic, or else probabilities (rows, slots).
        """
        import torch

        inputs = torch.tensor(self.inputs(observations)).reshape(-1, self._input_size())
        with _ONE_AT_A_TIME, torch.no_grad():
            logits = self._logits(
                inputs, np.asarray(masks, bool), state, self.deterministic
            ).numpy()
        return self._choose(logits.reshape(np.shape(masks)), masks)

    def as_network(self) -> Network:
        """Return the same policy as a `Network`, which plays without PyTorch.

        Returns:
            A network with the actor's or the Q-network's layers.

        Raises:
            NotPlain: If the model is more than linear layers with one known activation.
        """
        modules = _modules_in_order(self.module)
        activation = _only_activation(modules)
        layers = [(linear.weight, linear.bias) for linear in modules[::2]]
        # QRDQN acts on the mean of each action's quantiles, which is a linear layer too.
        quantiles = getattr(self.module, "n_quantiles", 1)
        weight, bias = (part.unflatten(0, (quantiles, -1)).mean(dim=0) for part in layers[-1])
        return Network(
            [*layers[:-1], (weight, bias)],
            activation,
            self.setting,
            deterministic=self.deterministic,
            masked=self.masked,
            epsilon=self.epsilon,
            normalization=self.normalization,
        )

    def as_onnx(self) -> OnnxPolicy:
        """Return the same policy as an ONNX model, which plays without PyTorch.

        Returns:
            A policy that has been checked against this one.

        Raises:
            ValueError: If the model has code of its own that cannot be exported.
        """
        from krig_env.policies.networks.sb3_actor import Actor
        from krig_env.policies.networks.tracing import trace

        actor = Actor(self.module)
        session = trace(actor, self.setting, self.normalization, self.state_size, self._as_module)
        return policy_class(session)(
            session,
            self.setting,
            self.normalization,
            deterministic=self.deterministic,
            masked=self.masked,
            epsilon=self.epsilon,
        )

    def save(self, path: Where) -> None:
        """Write an ONNX file, which `load_policy` reads and every command takes.

        Args:
            path: Where to write it. Its name must end in `.onnx`, unless the model is so plain that
                it fits in a weights file.

        Raises:
            ValueError: If the model does not fit in such a file. The message says why.
        """
        check_writable(path)
        try:
            policy = self.as_onnx() if has_onnx_name(path) else self.as_network()
        except NotPlain as error:
            raise KrigValueError(
                f"this {self.algorithm} model cannot be written as a weights file, which holds "
                f"linear layers with one of {', '.join(TORCH_ACTIVATIONS)} between them: {error}. "
                'Save it as an ONNX file, by a name such as "mine.onnx"'
            ) from None
        policy.save(path)

    def _model_parts(self) -> list[str | np.ndarray]:
        tensors = self.module.state_dict()
        names = [name for name in tensors if not name.startswith(NOT_CHOOSING)]
        kinds = [
            f"{type(one).__module__}.{type(one).__qualname__}" for one in self.module.modules()
        ]
        return [repr(self.module), *kinds, *(tensors[name].numpy() for name in names)]

    def _input_size(self) -> int:
        return self.module.observation_space.shape[0]

    def _as_module(self, inputs: "Tensor", state: "Tensor | None" = None) -> object:
        """Give what an export must give, by the model's own code."""
        masks = np.ones((len(inputs), self.rules.slots), bool)
        with _ONE_AT_A_TIME:
            if state is None:
                return self._logits(inputs, masks, None, to_rank=False)
            return self._logits(inputs, masks, state.numpy(), to_rank=False), state

    def _logits(
        self, inputs: "Tensor", masks: np.ndarray, state: np.ndarray | None, to_rank: bool
    ) -> "Tensor":
        """Return a number for each slot, of which only the order counts if `to_rank` is set."""
        module = self.module
        if hasattr(module, "q_net"):
            return module.q_net(inputs)
        if hasattr(module, "quantile_net"):
            return module.quantile_net(inputs).mean(dim=1)
        if hasattr(module, "lstm_actor"):
            distribution = self._step_lstm(inputs, state)
        elif self.masked:
            distribution = module.get_distribution(inputs, masks).distribution
        else:
            distribution = module.get_distribution(inputs).distribution
        # `predict` takes the highest probability, and two logits may round to the same one.
        return distribution.probs if to_rank else distribution.logits

    def _step_lstm(self, inputs: "Tensor", state: np.ndarray | None) -> Any:
        """Return a recurrent model's distribution over slots, and write its new state."""
        import torch

        from krig_env.policies.networks.sb3_actor import join_state, split_state

        if state is None:
            raise KrigTypeError(f"a recurrent policy takes a state of (rows, {self.state_size})")
        lstm_state = split_state(torch.tensor(state), self.module.lstm_actor)
        episode_starts = torch.zeros(len(inputs))  # the engine clears the state at each deal
        output, next_state = self.module.get_distribution(inputs, lstm_state, episode_starts)
        state[:] = join_state(next_state).reshape(state.shape).numpy()
        return output.distribution


def _frozen_copy(module: Any) -> Any:
    """Copy an SB3 policy without its optimizer, and without its last distribution's gradients."""
    last_distribution = getattr(getattr(module, "action_dist", None), "distribution", None)
    left_out = {id(last_distribution): None, id(module.optimizer): None}
    return copy.deepcopy(module, left_out).cpu().eval().requires_grad_(False)


def _modules_in_order(policy: Any) -> list[Any]:
    """List what an observation passes through, if SB3's own code does all of the passing."""
    from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor

    if hasattr(policy, "lstm_actor"):
        raise NotPlain("it is recurrent")
    _refuse_own_code(policy)
    q_name = next((name for name in ("q_net", "quantile_net") if hasattr(policy, name)), None)
    if q_name is None:
        extractors = [policy.pi_features_extractor, policy.mlp_extractor]
    else:
        _refuse_own_code(getattr(policy, q_name))
        extractors = [getattr(policy, q_name).features_extractor]
    for extractor in extractors:
        if type(extractor) not in (FlattenExtractor, MlpExtractor):
            raise NotPlain(f"it has its own extractor, {type(extractor).__name__}")
    if q_name is None:
        return [*policy.mlp_extractor.policy_net, policy.action_net]
    return list(policy.get_submodule(f"{q_name}.{q_name}"))


def _refuse_own_code(module: object) -> None:
    """Refuse a subclass with methods. One that only passes on arguments, as in cloning, is fine."""
    own_classes = [c for c in type(module).__mro__ if not c.__module__.startswith(LIBRARY_MODULES)]
    for kind in own_classes:
        if any(callable(value) and name != "__init__" for name, value in vars(kind).items()):
            raise NotPlain(f"it has code of its own, in {type(module).__name__}")


def _only_activation(modules: "list[nn.Module]") -> str:
    """Name the activation, if the modules are linear layers with one known kind between them."""
    import torch

    linear = all(type(module) is torch.nn.Linear for module in modules[::2])
    between = {repr(module) for module in modules[1::2]} or {"ReLU()"}
    if linear and len(modules) % 2 == 1 and len(between) == 1:
        [activation] = between
        if activation in TORCH_ACTIVATIONS:
            return TORCH_ACTIVATIONS[activation]
    raise NotPlain(f"it has the layers {', '.join(sorted(set(map(repr, modules))))}")
