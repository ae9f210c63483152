"""What a weights file and an ONNX file both say of their policy, as texts by name."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, TypedDict

from krig_env.core.checks import short_repr, true_or_false
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.engine import OBSERVATIONS, ObservationSpec, width
from krig_env.policies.networks.logit_policy import LogitPolicy, Setting

Metadata = dict[str, str]


class Choosing(TypedDict):
    """How a policy gets from its outputs to a slot: keywords of `LogitPolicy`."""

    deterministic: bool
    masked: bool
    epsilon: float | None


class MadeForAnother(KrigValueError):
    """A file is whole, but was made for rules or observations that this krig-env does not have."""


def metadata_of(policy: LogitPolicy) -> Metadata:
    """Return a policy's setting and its way of choosing."""
    return {
        "observation": policy.observation,
        "rules": json.dumps(asdict(policy.rules)),
        "sort_hand": json.dumps(policy.sort_hand),
        "deterministic": json.dumps(policy.deterministic),
        "masked": json.dumps(policy.masked),
        "epsilon": json.dumps(policy.epsilon),
    }


def setting_in(metadata: Metadata) -> Setting:
    """Return the rules and the observation that a file names."""
    observation = metadata["observation"]
    if observation not in OBSERVATIONS:
        raise MadeForAnother(
            f"it needs the observation {short_repr(observation)}, which is unknown"
        )
    rules = from_json(metadata, "rules")
    if isinstance(rules, dict) and (unknown := rules.keys() - RULE_NAMES):
        raise MadeForAnother(f"it names the rule {short_repr(min(unknown))}, which is unknown")
    sort_hand = true_or_false("sort_hand", from_json(metadata, "sort_hand"))
    return Setting(Rules(**rules), ObservationSpec(observation, sort_hand))


def choosing_in(metadata: Metadata) -> Choosing:
    """Return the way of choosing that a file states. `LogitPolicy` checks the values."""
    return Choosing(
        deterministic=from_json(metadata, "deterministic"),
        masked=from_json(metadata, "masked"),
        epsilon=from_json(metadata, "epsilon"),
    )


def from_json(metadata: Metadata, name: str) -> Any:
    """Return the value of one entry."""
    try:
        return json.loads(metadata[name])
    except (ValueError, RecursionError):
        raise KrigValueError(f"{name} is not JSON: {short_repr(metadata[name])}") from None


def check_same_width(inputs: int, setting: Setting) -> None:
    """Refuse a saved network whose observation no longer has as many numbers as it takes."""
    observation = setting.obs_spec.observation
    now = width(setting.rules, observation)
    if inputs != now:
        raise MadeForAnother(
            f"the observation {observation!r} has changed, from {inputs} numbers to {now}"
        )


@contextmanager
def reading(path: Where) -> Iterator[None]:
    """Report what is refused or missing inside the block as a fault of a file.

    Args:
        path: The file that the values come from.
    """
    try:
        yield
    except MadeForAnother as error:
        raise KrigValueError(
            f"{path} was made for another version of krig-env: {error}. Play it with the version "
            "that saved it, or train it anew"
        ) from None
    except KeyError as error:
        raise KrigValueError(f"{path} is damaged: it lacks {error}") from None
    except (TypeError, ValueError) as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None
