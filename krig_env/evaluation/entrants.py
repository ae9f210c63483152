"""Who enters a tournament, and under which name."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeAlias

from krig_env.core.checks import is_list, short_repr
from krig_env.core.errors import KrigRuntimeError, KrigTypeError, KrigValueError
from krig_env.core.rules import Rules
from krig_env.policies.contract import Policy, name_of
from krig_env.policies.names import TrustedPath
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.policies.python_files.errors import cause
from krig_env.policies.python_files.loading import PYTHON_FILE


@dataclass(frozen=True, kw_only=True)
class HandIn(TrustedPath):
    """The entry of one file, subfolder or zip in a folder of hand-ins.

    Attributes:
        file_name: The hand-in's name in that folder, such as "bo.zip".
        shown_as: The entry's path from there, such as "bo.zip/agent.py".
        root: The subfolder or the unpacked zip, or None for a loose file.
    """

    file_name: str
    shown_as: str
    root: Path | None = None

    @property
    def long_name(self) -> str:
        """What tells it from another of its name: "counter.py", or "counter/" for a folder."""
        is_folder = self.root is not None and self.root.name == self.file_name
        return self.file_name + ("/" if is_folder else "")

    def as_shown(self, message: str) -> str:
        """Return a message with `shown_as` for the entry's path, which may be a temporary one."""
        return message.replace(self.path, self.shown_as)


@dataclass(frozen=True)
class Entries:
    """What `open_entries` has found in a folder. `tournament` takes it in place of policies.

    Attributes:
        policies: The path of each entry, by its name.
        skipped: Why each other file or folder is left out, by its name. Hidden files and helpers
            are not listed.
    """

    policies: dict[str, HandIn]
    skipped: dict[str, str]


Entrants: TypeAlias = Sequence[Policy | Entries] | Mapping[str, Policy] | Entries
"""Policies in a list or in a dict by name. A folder's entries may stand in the list, or alone."""


def by_name(entrants: Entrants) -> dict[str, Policy]:
    """Name the entrants.

    A hand-in that shares its name with another entrant goes by its file, as "counter.py" beside
    our "counter". Those that still share a name get their place in the list after it.

    Args:
        entrants: What the caller of `tournament` has passed.

    Returns:
        Each policy by its name, in order.

    Raises:
        KrigTypeError: If `entrants` is no list and no dict.
        KrigValueError: If there are fewer than two.
    """
    named = list(_with_names(entrants))
    if len(named) < 2:
        raise KrigValueError(f"a tournament needs at least two policies, not {len(named)}")
    counts = Counter(name for name, _ in named)
    for place, (name, policy) in enumerate(named):
        if isinstance(policy, HandIn) and counts[name] > 1:
            named[place] = (policy.long_name, policy)
    counts = Counter(name for name, _ in named)
    policies: dict[str, Policy] = {}
    for place, (name, policy) in enumerate(named, 1):
        unique = name
        while unique in policies or counts[unique] > (1 if unique == name else 0):
            unique += f" #{place}"
        policies[unique] = policy
    return policies


def folders_among(entrants: Entrants) -> list[Entries]:
    """Return the folders of entries among the entrants."""
    if isinstance(entrants, Entries):
        return [entrants]
    return [one for one in entrants if isinstance(one, Entries)]


def skipped_in(folders: list[Entries]) -> dict[str, str]:
    """Join the folders' lists of skipped files. A name that comes again gets its folder's place."""
    skipped: dict[str, str] = {}
    for place, folder in enumerate(folders, 1):
        for name, reason in folder.skipped.items():
            skipped[f"{name} #{place}" if name in skipped else name] = reason
    return skipped


def is_python_file(policy: Policy) -> bool:
    """Tell whether a policy is a Python file that may be run."""
    if not isinstance(policy, TrustedPath):
        return False
    return PYTHON_FILE.fullmatch(policy.path) is not None and not os.path.isdir(policy.path)


def named_player(name: str, policy: Policy, rules: Rules) -> Player:
    """Load an entrant into this process.

    Args:
        name: The entrant's name.
        policy: The entrant.
        rules: The rules that it will play.

    Returns:
        What the engine seats. Its errors, now and in its turns, name the entrant.
    """
    with _naming_errors(name):
        player = player_for(policy, rules)
    return replace(player, around=partial(_naming_errors, name))


def _with_names(entrants: Entrants) -> Iterator[tuple[str, Policy]]:
    if isinstance(entrants, Entries):
        yield from entrants.policies.items()
    elif isinstance(entrants, Mapping):
        yield from ((str(name), policy) for name, policy in entrants.items())
    elif is_list(entrants):
        for one in entrants:
            yield from _with_names(one) if isinstance(one, Entries) else [(name_of(one), one)]
    else:
        raise KrigTypeError(
            f"policies must be a list, or a dict by name, not {short_repr(entrants)}"
        )


@contextmanager
def _naming_errors(name: str) -> Iterator[None]:
    """Add an entrant's name to its error, which keeps its type."""
    try:
        yield
    except SystemExit as error:
        raise KrigRuntimeError(f"entrant {name}: {cause(error)}") from error
    except Exception as error:
        is_plain_message = error.args in ((), (str(error),))
        if is_plain_message:
            error.args = (f"entrant {name}: {error}",)
        else:
            error.add_note(f"raised by the entrant {name}")
        raise
