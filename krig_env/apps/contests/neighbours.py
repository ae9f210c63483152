"""What an entry takes along into its private copy: the helpers and the data beside it."""

import ast
import os
import re
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

from krig_env.core.errors import KrigError
from krig_env.core.files import read_text
from krig_env.formats.runs import ABOUT
from krig_env.policies.python_files.loading import MAX_BYTES
from krig_env.policies.python_files.scope import is_library, library_path

PYTHON = ".py"
WEIGHTS = ".safetensors"
ZIP = ".zip"
LITTER = ("__pycache__", "__MACOSX", "desktop.ini", "Thumbs.db")
# A copy is made for each match, so data past these limits comes along only if the code names it.
SMALL_BYTES = 5_000_000
SMALL_FILES = 200


def is_hidden(path: Path) -> bool:
    """Tell whether a file or folder is hidden, or is litter that a program has left."""
    return path.name.startswith(".") or path.name in LITTER


def is_package(path: Path) -> bool:
    """Tell whether a path is a folder with an `__init__.py`."""
    return os.path.isfile(path / "__init__.py")


def visible_in(folder: Path) -> list[Path]:
    """List the files and folders in a folder that are not hidden, by name."""
    return sorted(path for path in folder.iterdir() if not is_hidden(path))


def files_under(path: Path) -> Iterator[Path]:
    """Yield a file itself, or every visible file in a folder. Each is regular and readable."""
    if os.path.isfile(path) and os.access(path, os.R_OK):
        yield path
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not is_hidden(Path(name)))
        for name in sorted(names):
            if not is_hidden(Path(name)):
                yield from files_under(Path(folder, name))


def imports_in(paths: Iterable[Path]) -> set[str]:
    """Collect the top-level modules that some Python code imports, without running it.

    Args:
        paths: Files and folders. Only the Python files among and in them are read.

    Returns:
        The names of the modules.
    """
    return {name for node in _syntax_nodes(paths) for name in _imported_by(node)}


def names_in(paths: Iterable[Path]) -> set[str]:
    """Collect the files and folders that some Python code may refer to, without running it.

    Args:
        paths: Files and folders. Only the Python files among and in them are read.

    Returns:
        The top-level modules that the code imports, and the parts of its strings, read as paths.
    """
    names: set[str] = set()
    for node in _syntax_nodes(paths):
        names.update(_imported_by(node))
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            names.update(re.split(r"[/\\:]", node.value))
    return names


def is_named(path: Path, names: set[str]) -> bool:
    """Tell whether a file or folder is among the result of `names_in`."""
    return path.name in names or path.stem in names


def files_for(entry: Path) -> list[Path]:
    """List the files of an entry's private copy.

    Those are the entry itself, the helpers, small data, and anything else that its code names.
    Other people's entries stay behind, and so does a file that would shadow a library.

    Args:
        entry: The absolute path of a Python file.

    Returns:
        The paths of the files, relative to the entry's folder.
    """
    libraries = library_path()
    taken = [entry]
    left = []
    for path in visible_in(entry.parent):
        if path.name.startswith("_") or _is_small_data(path):
            taken.append(path)
        elif not (path.suffix == PYTHON and is_library(path.stem, libraries)):
            left.append(path)

    names = names_in(taken) | {entry.stem}
    while named := [path for path in left if is_named(path, names)]:
        taken += named
        left = [path for path in left if path not in named]
        names |= names_in(named)
    files = {file for path in taken for file in files_under(path)}
    return sorted(file.relative_to(entry.parent) for file in files)


def _is_small_data(path: Path) -> bool:
    """Tell whether a file or folder is small, and holds nothing that could be an entry."""
    size = 0
    for count, file in enumerate(files_under(path), 1):
        size += file.stat().st_size
        could_enter = file.suffix.lower() in (PYTHON, WEIGHTS, ZIP) or file.name == ABOUT
        if could_enter or size > SMALL_BYTES or count > SMALL_FILES:
            return False
    return True


def _syntax_nodes(paths: Iterable[Path]) -> Iterator[ast.AST]:
    files = (file for path in paths for file in files_under(path))
    for file in files:
        if file.suffix.lower() != PYTHON:
            continue
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(read_text(file, MAX_BYTES))
        except (SyntaxError, ValueError, RecursionError, MemoryError, KrigError):
            continue  # whoever loads the file reports what is wrong with it
        yield from ast.walk(tree)


def _imported_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.ImportFrom) and node.module:
        return [node.module.partition(".")[0]]
    return []
