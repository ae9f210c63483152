"""The flags that several commands share.

An `add_...` function puts flags on a parser. The others read them from `flags`, the parsed result.
"""

import argparse
import importlib
import os
from typing import Any

from krig_env.cli.output import note
from krig_env.cli.parser import number as number
from krig_env.core.checks import require
from krig_env.core.files import check_writable
from krig_env.core.rules import Rules
from krig_env.formats.deals import TypedDeal, read_deal
from krig_env.policies.names import TrustedPath
from krig_env.policies.python_files.loading import PYTHON_FILE

# What a flag that takes a policy accepts, for its help.
POLICY = "a scripted policy, champion, master, a Python, weights or ONNX file, or a run's folder"
PLOT_SUFFIXES = (".png", ".svg", ".pdf")


def add_deal_flags(parser: argparse.ArgumentParser, *, shuffle: bool = True) -> None:
    """Add `--deal` to `parser`, and `--shuffle` too unless `shuffle` is false."""
    parser.add_argument(
        "--deal",
        help='a file with one line for each seat, top card first, or piles like "A K 10 / 2 3 4"; '
        "? is any card, and ... fills a pile",
    )
    if shuffle:
        parser.add_argument("--shuffle", action="store_true", help="shuffle each pile of --deal")


def deal_of(flags: argparse.Namespace, rules: Rules) -> TypedDeal | None:
    """Return the piles of `--deal`, or None without it. What was assumed is told in notes."""
    if flags.deal is None:
        if getattr(flags, "shuffle", False):
            note("--shuffle changes nothing without --deal")
        return None
    return read_deal(flags.deal, rules.players, note, rules.ranks)


def add_batch_flags(
    parser: argparse.ArgumentParser, games: int, meaning: str, seed: int | None = None
) -> None:
    """Add the flags of a command that plays many games.

    They are `--games`, `--seed`, `--workers`, `--scheduler`, `--plot` and `--json`.

    Args:
        parser: The parser.
        games: The default of `--games`.
        meaning: What `--games` counts, for its help.
        seed: The default of `--seed`, or None for a new one each time.
    """
    add = parser.add_argument
    default_seed = "a new one, which is printed" if seed is None else "one that is kept for scoring"
    add("--games", type=number, default=games, metavar="N", help=f"{meaning} (default: {games:,})")
    add("--seed", type=number, default=seed, metavar="N", help=f"(default: {default_seed})")
    add("--workers", type=number, metavar="N", help="threads (default: all cores)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    add("--plot", metavar="FILE", help="draw the result, as .png, .svg or .pdf")
    add_json_flag(parser)


def add_json_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--json` to `parser`."""
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def plots_for(flags: argparse.Namespace) -> Any:
    """Get ready for `--plot`. Call it before the work, so that it fails before the work too.

    Args:
        flags: The parsed flags, with `plot`.

    Returns:
        The module `krig_env.view.plots`, or None if no plot was asked for.
    """
    if flags.plot is None:
        return None
    check_writable(flags.plot, PLOT_SUFFIXES)
    require("matplotlib", "view")
    return importlib.import_module("krig_env.view.plots")


def add_adviser_flag(parser: argparse.ArgumentParser) -> None:
    """Add `--adviser` to `parser`."""
    parser.add_argument(
        "--adviser",
        type=policy_of,
        metavar="POLICY",
        help="the policy that gives advice "
        "(default: the strongest that comes with the rules, or else counter)",
    )


def policy_of(word: str) -> str | TrustedPath:
    """Read a policy from the command line. Give this function as a flag's `type`.

    Args:
        word: A name or a path, as it was typed.

    Returns:
        The word, or for a Python file a path that may run it. Typing its name is the consent.
    """
    if PYTHON_FILE.fullmatch(word) and not os.path.isdir(word):
        return TrustedPath(word)
    return word


def names_of(words: list[str] | None) -> list[str | TrustedPath]:
    """Read the policies of a flag that takes several, with spaces or commas between them."""
    names = []
    for word in words or ():
        if os.path.exists(word):  # a file's name may have a comma in it
            names.append(word)
        else:
            names += [name.strip() for name in word.split(",")]
    return [policy_of(name) for name in names if name]


def for_seats(names: list[str | TrustedPath]) -> Any:
    """Return such a flag's policies as the argument `policies`, where one is for every seat."""
    if len(names) == 1:
        return names[0]
    return names or None


def note_idle_policies(flags: argparse.Namespace, rules: Rules) -> None:
    """Tell the user if `--policies` was given for a game without choices."""
    if flags.policies and rules.variant == "classic":
        note("policies change nothing in the classic game; add --variant choose")
