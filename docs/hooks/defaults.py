"""A Griffe extension that makes the Python API show defaults as values, and not as source code."""

from dataclasses import fields

import griffe
from tabulate import tabulate

from krig_env import TrainConfig

# The kinds of training whose defaults may differ: a column's heading, and its settings.
TRAININGS = {
    "fixed opponent": {},
    '`"self"`': {"opponent": "self"},
    '`"pool"`': {"opponent": "pool"},
}
LEARNERS = {"PPO": {}, "`lookahead`": {"lookahead": True}}


class DefaultValues(griffe.Extension):
    """Replaces each default that is a constant's name, or that `TrainConfig` works out."""

    def on_function(self, *, func: griffe.Function, **_: object) -> None:
        """Show the value of a constant in place of its name."""
        for parameter in func.parameters:
            if isinstance(parameter.default, griffe.ExprName):
                parameter.default = _value_of(parameter.default, func)

    def on_package(self, *, pkg: griffe.Module, **_: object) -> None:
        """Show the settings of `TrainConfig()`, and add a table of those that vary."""
        config = pkg.modules_collection[f"{TrainConfig.__module__}.TrainConfig"]
        usual = TrainConfig()
        for field in fields(usual):
            config.parameters[field.name].default = _text(getattr(usual, field.name))
        config.docstring.value += f"\n\n{_varying_defaults()}"


def _value_of(name: griffe.ExprName, function: griffe.Function) -> str | griffe.Expr:
    """Return what a name stands for if that is a constant of the package, or else the name."""
    try:
        named = function.modules_collection[name.canonical_path]
    except KeyError:
        return name
    return named.value if named.is_attribute else name


def _varying_defaults() -> str:
    """Return a table in Markdown of the defaults that depend on the opponent or the learner."""
    configs = {
        f"{learner}, {training}": TrainConfig(**learner_settings, **training_settings)
        for learner, learner_settings in LEARNERS.items()
        for training, training_settings in TRAININGS.items()
    }
    rows = []
    for field in fields(TrainConfig):
        values = [_text(getattr(config, field.name)) for config in configs.values()]
        if len(set(values)) > 1 and field.name not in ("opponent", "lookahead"):
            rows.append([f"`{field.name}`", *values])
    table = tabulate(rows, ["default of", *configs], tablefmt="github", disable_numparse=True)
    return f"The defaults above are those of PPO against a fixed opponent. These vary:\n\n{table}"


def _text(value: object) -> str:
    if type(value) is int and value >= 10_000:
        return f"{value:_}"
    return repr(value)
