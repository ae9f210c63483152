"""Policies in Python files. Such a file runs with the user's rights: nothing here is a sandbox.

`import_policy` and a contest's processes both load a file with `run_file` inside a
`FolderScope`, so a file that works in one works in the other.
"""

import re
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from os import PathLike
from pathlib import Path
from typing import Any

import cloudpickle

from krig_env.core.checks import short_repr
from krig_env.core.errors import KrigFileNotFoundError, KrigTypeError, KrigValueError
from krig_env.core.files import Where, check_size
from krig_env.policies.python_files.choice import check_named_policy, policy_name_in
from krig_env.policies.python_files.errors import cause
from krig_env.policies.python_files.scope import SCOPE_LOCK, FolderScope
from krig_env.policies.simple import SimplePolicy

MAX_BYTES = 20_000_000
PYTHON_FILE = re.compile(r"(.+\.py)(?::([^:/\\]+))?", re.IGNORECASE | re.DOTALL)


def import_policy(path: Where) -> Any:
    """Run a Python file in this process, and return its policy.

    The policy is the one that the file itself defines or assigns. While the file loads, and in
    each of its turns, its folder is the working folder and it can import the files beside it.
    Each call runs the file and those helpers anew.

    Args:
        path: The file, such as "bo.py". "bo.py:name" picks one of several policies.

    Returns:
        A policy, for any function that takes one.

    Raises:
        KrigFileNotFoundError: If there is no such file.
        KrigValueError: If running it fails, or it is unclear which policy is meant.

    Examples:
        >>> report = krig_env.evaluate(krig_env.import_policy("bo.py"), games=200)
    """
    file, name = split_path(path)
    scope = FolderScope(file.resolve())
    with scope.entered():
        _, policy = run_file(scope, name, shown_as=file)
    is_ours = type(policy).__module__.startswith("krig_env.")
    if is_ours and not isinstance(policy, SimplePolicy):
        return policy  # such as a network, which runs none of the file's code
    return ImportedPolicy(policy, scope)


def split_path(path: Where) -> tuple[Path, str | None]:
    """Split "bo.py:name" into the file and the name.

    Args:
        path: A Python file, with or without a name after a colon.

    Returns:
        The file, and the name or None.

    Raises:
        KrigTypeError: If it does not name a Python file.
        KrigFileNotFoundError: If the file does not exist.
    """
    parts = PYTHON_FILE.fullmatch(str(path)) if isinstance(path, str | PathLike) else None
    if parts is None:
        raise KrigTypeError(f'import_policy takes "bo.py" or "bo.py:name", not {short_repr(path)}')
    file = Path(parts[1])
    if not file.is_file():
        raise KrigFileNotFoundError(f"there is no file {file}")
    return file, parts[2]


def run_file(scope: FolderScope, name: str | None, shown_as: Path) -> tuple[str, Any]:
    """Run the file of a scope that has been entered, and pick its policy.

    Args:
        scope: The file's scope.
        name: The policy's name, or None to find it.
        shown_as: What errors call the file.

    Returns:
        The name that the policy has in the file, and the policy as the file made it.

    Raises:
        KrigValueError: If running the file fails, or it is unclear which policy is meant.
    """
    check_size(shown_as, scope.file.stat().st_size, MAX_BYTES)
    loader = SourceFileLoader(scope.module_name, str(scope.file))
    try:
        source = loader.get_source(loader.name) or ""
    except (SyntaxError, UnicodeError) as error:
        raise KrigValueError(f"Python cannot read {shown_as}: save it as UTF-8") from error
    except ImportError as error:
        raise KrigValueError(f"cannot load {shown_as}: {cause(error.__cause__ or error)}") from None
    spec = spec_from_file_location(loader.name, loader.path, loader=loader)
    assert spec is not None  # since it is given a loader
    module = module_from_spec(spec)
    sys.modules[loader.name] = module
    try:
        # Not `exec_module`, whose cache misses an edit that is made within the same second.
        exec(loader.source_to_code(source, loader.path), vars(module))
    except (Exception, SystemExit) as error:
        raise KrigValueError(f"cannot load {shown_as}: {cause(error)}") from error
    if name is None:
        name = policy_name_in(shown_as, source, module, scope.helpers())
    else:
        check_named_policy(shown_as, module, name)
    return name, vars(module)[name]


class ImportedPolicy:
    """A file's policy, which takes its turns inside the file's scope.

    It stands in for the policy: reading or setting an attribute reads or sets the policy's.

    Args:
        policy: The policy, as the file made it.
        scope: The file's scope.
    """

    __slots__ = ("_policy", "_scope")
    _policy: Any
    _scope: FolderScope

    def __init__(self, policy: Callable[..., object], scope: FolderScope) -> None:
        object.__setattr__(self, "_policy", policy)
        object.__setattr__(self, "_scope", scope)

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        """Ask the policy."""
        with self._scope.entered():
            return self._policy(*arguments, **keywords)

    def __getattr__(self, name: str) -> Any:
        if name == "__name__":
            return getattr(self._policy, name, type(self._policy).__name__)
        value = getattr(self._policy, name)
        if name == "for_rules":
            return lambda rules: ImportedPolicy(value(rules), self._scope)
        return value

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._policy, name, value)

    def __repr__(self) -> str:
        return repr(self._policy)

    def __reduce__(self) -> tuple[Callable[..., object], tuple[bytes, str]]:
        # Outside its scope the file is not in `sys.modules`, so cloudpickle sends the code itself.
        with SCOPE_LOCK:
            return _unpickle, (cloudpickle.dumps(self._policy), str(self._scope.file))


def _unpickle(pickled: bytes, file: str) -> object:
    """Rebuild an imported policy. Another machine may lack its folder, and then gives it none."""
    policy = cloudpickle.loads(pickled)
    if Path(file).is_file():
        return ImportedPolicy(policy, FolderScope(Path(file)))
    return policy
