"""The flags for the rules, and how they combine with an id's rules and a policy's own."""

import argparse
from collections.abc import Collection, Iterable
from dataclasses import asdict, fields
from typing import Any

from krig_env.cli.parser import number
from krig_env.core.rules import Rules
from krig_env.envs.ids import IDS
from krig_env.policies.contract import Policy
from krig_env.policies.names import rules_for


class _Typed(argparse.Action):
    """Stores a rule as usual, and in `typed_rules` too, which tells it from a default."""

    def __call__(
        self, parser: object, flags: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        setattr(flags, self.dest, value)
        flags.typed_rules = flags.typed_rules | {self.dest: value}


def add_rule_flags(
    parser: argparse.ArgumentParser,
    variant: str = "classic",
    *,
    with_id: bool = False,
    about: str | None = None,
) -> None:
    """Add a flag for each field of `Rules`, such as `--face-down`.

    Args:
        parser: The parser.
        variant: The default of `--variant`.
        with_id: Whether to add `--id` too, which stands for the rules of an env's id.
        about: What the help says above these flags, if `with_id` is false.
    """
    parser.set_defaults(typed_rules={}, rules_id=None)
    if with_id:
        about = "A policy's own rules, or those of --id, take the place of these defaults."
    group = parser.add_argument_group("rules", about)
    if with_id:
        group.add_argument(
            "--id",
            dest="rules_id",
            choices=IDS,
            metavar="ID",
            help="the rules of this env, such as KrigMemoryEasy-v0; not its opponent",
        )
    for rule in fields(Rules):
        default = variant if rule.name == "variant" else rule.default
        words = rule.metadata.get("words")
        if words:
            allowed = ", ".join(words)
        else:
            low, high = rule.metadata["limits"]
            allowed = f"{low:,} to {high:,}"
        group.add_argument(
            flag_name(rule.name),
            action=_Typed,
            type=str if words else number,
            default=default,
            metavar="WORD" if words else "N",
            help=f"{rule.metadata['meaning']}: {allowed} (default: {default})",
        )


def rules_of(flags: argparse.Namespace, policies: Iterable[Policy] = ()) -> Rules:
    """Build the rules that a command line asks for.

    Args:
        flags: What a parser with `add_rule_flags` has parsed.
        policies: Those that are to play. Unless `--id` is given, the first of them that has rules
            of its own gives the defaults.

    Returns:
        The checked rules.
    """
    defaults = {rule.name: getattr(flags, rule.name) for rule in fields(Rules)}
    own = None if flags.rules_id is not None else rules_for(policies)
    return Rules(**(defaults if own is None else asdict(own)) | given_rules(flags))


def given_rules(flags: argparse.Namespace) -> dict[str, Any]:
    """Return the rules that were typed, one by one or as an id."""
    if flags.rules_id is None:
        return flags.typed_rules
    return asdict(Rules(**IDS[flags.rules_id]["rules"])) | flags.typed_rules


def as_flags(rules: Rules, variant: str = "classic", always: Collection[str] = ()) -> list[str]:
    """Write rules as the flags that would give them.

    Args:
        rules: The rules.
        variant: The default of `--variant` in the command that the flags are for.
        always: The names of rules to write even if they have their default.

    Returns:
        The words, such as `["--ranks", "5"]`. Rules that have their default are left out.
    """
    defaults = asdict(Rules(variant=variant))
    words = []
    for name, value in asdict(rules).items():
        if value != defaults[name] or name in always:
            words += [flag_name(name), str(value)]
    return words


def flag_name(field_name: str) -> str:
    """Return the flag for a field, such as `--face-down`."""
    return "--" + field_name.replace("_", "-")
