"""Students' files, for the tests of contests."""

import io
import textwrap
import zipfile

from krig_env import Rules, open_entries, tournament

SMALL = Rules(variant="choose", ranks=5, suits=2, max_rounds=30)
SMALL_FLAGS = ("--ranks", 5, "--suits", 2, "--max-rounds", 30, "--games", 20, "--seed", 0)


def entry(*turn, above=""):
    """A file with the decorated function `mine`. Without `above`, its turn begins on line 4."""
    head = "import krig_env, os, sys, time\n" + textwrap.dedent(above).lstrip("\n")
    if not head.endswith("\n"):
        head += "\n"
    body = "".join(f"    {line}\n" for line in turn)
    return f"{head}@krig_env.simple_policy\ndef mine(view):\n{body}"


LOWEST = entry("return view.lowest")
HIGHEST = entry("return view.highest")


def write(folder, files):
    """Write text or bytes under each relative path, and return the folder."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_text(textwrap.dedent(content), encoding="utf-8")
        else:
            path.write_bytes(content)
    return folder


def zipped(files):
    """The bytes of a zip with these files."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def contest(folder, *others, rules=SMALL, **keywords):
    """The standings of a small contest between a folder's entries and other policies."""
    keywords = {"games": 20, "seed": 0, "workers": 1} | keywords
    with open_entries(folder) as entries:
        return tournament(rules, [entries, *others], **keywords)


def plays_like(policy, name):
    """Whether a policy has the very results of a scripted one, in this process."""
    ours = tournament(SMALL, [policy, "striker"], games=40, seed=0)
    theirs = tournament(SMALL, [name, "striker"], games=40, seed=0)
    return (ours.wins, ours.scores) == (theirs.wins, theirs.scores)
