"""Policies in Python files. Such a file runs with the user's rights: nothing here is a sandbox."""

import builtins
import importlib.metadata
import inspect
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigError, KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.core.files import Where, read_text

MAX_BYTES = 20_000_000
PYTHON_FILE = re.compile(r"(.+\.py)(?::([^:/\\]+))?", re.IGNORECASE | re.DOTALL)
_FOLDERS = map(sysconfig.get_path, ("stdlib", "purelib", "platlib", "scripts"))
LIBRARIES = ("<", os.path.join(Path(__file__).parents[1], ""), *_FOLDERS)


def import_policy(path: Where) -> Any:
    """Run a Python file, and return its one policy. "bo.py:name" picks one of several.

    Each call runs the file anew, with its own copies of the files that it imports from beside it.
    """
    if not isinstance(path, str | PathLike) or not (parts := PYTHON_FILE.fullmatch(str(path))):
        raise KrigTypeError(f'import_policy takes "bo.py" or "bo.py:name", not {short_repr(path)}')
    file, name = Path(parts[1]), parts[2]
    if not file.is_file():
        raise KrigFileNotFoundError(f"there is no file {file}")
    try:
        names = vars(_run(file.resolve(), {}))
    except (Exception, SystemExit) as error:
        raise KrigValueError(f"cannot load {file}: {cause(error)}") from error
    found = [name] * callable(names.get(name)) if name else _policies_in(names)
    if len(found) == 1:
        return names[found[0]]
    if found:
        raise KrigValueError(
            f"{file} has the policies {', '.join(found)}: pick one, as {file}:{found[0]}"
        )
    raise KrigValueError(
        f"{file} has no policy{f' named {name}' * bool(name)}: write a function with "
        "@krig_env.simple_policy above it"
    )


def _policies_in(names: dict[str, Any]) -> list[str]:
    """One called `policy`; or else those that are marked; or else the file's own functions."""
    public = {
        k: v for k, v in names.items() if callable(v) and not isinstance(v, type) and k[0] != "_"
    }
    marks = "observation", "sort_hand", "state_size", "searches"
    marked = {id(v): k for k, v in public.items() if any(hasattr(v, mark) for mark in marks)}
    own = [k for k, v in public.items() if inspect.isfunction(v) and v.__globals__ is names]
    batched = [k for k in own if public[k].__code__.co_argcount == 2]
    of_a_view = [k for k in own if public[k].__code__.co_varnames[:1] == ("view",)]
    return ["policy"] * ("policy" in public) or [*marked.values()] or of_a_view or batched or own


def _run(path: Path, helpers: dict[str, ModuleType]) -> ModuleType:
    """The module of a file. It stays out of `sys.modules`, so that equal names never clash."""

    def importing(name: str, *arguments: Any, **keywords: Any) -> ModuleType:
        if name in helpers:
            return helpers[name]
        beside = path.parent / f"{name}.py"
        if name in sys.stdlib_module_names or not beside.is_file() or _is_installed(name):
            return __import__(name, *arguments, **keywords)
        return _run(beside, helpers)

    module = ModuleType(unique := f"{path.stem}_{id(helpers)}")
    vars(module).update(__file__=str(path), __builtins__=vars(builtins) | {"__import__": importing})
    sys.modules[unique] = module  # a dataclass looks its module up
    helpers[path.stem if helpers else unique] = module  # an entry may be called random.py
    try:
        code = compile(read_text(path, MAX_BYTES), path, "exec", dont_inherit=True)
        exec(code, vars(module))
    finally:
        del sys.modules[unique]
    return module


def _is_installed(name: str) -> bool:
    """An entry called numpy.py must not take the library's place for its neighbours."""
    return name[0] != "_" and name in importlib.metadata.packages_distributions()


def users_line(frames: Iterable[tuple[str, Any]]) -> str:
    """Such as " (bo.py, line 7)", for the first of these files and lines that is no library's."""
    own = (f" ({Path(f).name}, line {line})" for f, line in frames if not f.startswith(LIBRARIES))
    return next(own, "")


def cause(error: BaseException) -> str:
    """An error in one line, with where it arose in a user's code."""
    frames = [(one.filename, one.lineno) for one in traceback.extract_tb(error.__traceback__)]
    text = str(error)
    if isinstance(error, SyntaxError) and error.filename:
        frames, text = [(error.filename, error.lineno)], error.msg
    kind = [type(error).__name__] * (not isinstance(error, KrigError))
    return " ".join(": ".join(filter(None, [*kind, text])).split())[:500] + users_line(frames[::-1])
