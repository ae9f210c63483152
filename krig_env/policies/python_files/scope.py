"""The surroundings in which a policy's file runs: its folder, and the modules beside it.

Python's own import system does the importing. This module only decides what that system sees.
"""

import importlib
import os
import sys
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

# The working folder, `sys.path` and `sys.modules` belong to the whole process.
SCOPE_LOCK = threading.RLock()


def library_path() -> list[str]:
    """Return `sys.path` without the working folder and the folder of the running script.

    Returns:
        The absolute folders in which the standard library and installed packages are found.
    """
    users = {os.getcwd()}
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    if script is not None:
        users.add(os.path.dirname(os.path.abspath(script)))
    folders = [os.path.abspath(folder) for folder in sys.path]
    return [folder for folder in folders if folder not in users]


def is_library(name: str, path: list[str]) -> bool:
    """Tell whether a name belongs to the standard library or to an installed package.

    Args:
        name: The name of a top-level module.
        path: The folders to look in, as from `library_path`.

    Returns:
        True if `import name` finds something without the help of a user's folder.
    """
    if name in sys.stdlib_module_names or name in ("krig_env", "__main__"):
        return True
    for finder in sys.meta_path:
        spec = finder.find_spec(name, path if finder is PathFinder else None)
        if spec is not None and spec.origin is not None:  # a mere folder has no origin
            return True
    return False


class FolderScope:
    """Lets a file's code run as if Python had been started on that file, in its folder.

    Inside `entered()` the folder is the working folder and the last place on `sys.path`, so a
    neighbour called `random.py` shadows nothing. The modules that are imported from the folder
    are in `sys.modules` then, and only then, so two folders can each have their own `helper.py`.

    Args:
        file: The absolute path of the Python file.

    Attributes:
        module_name: The name under which the file itself is imported.
    """

    def __init__(self, file: Path) -> None:
        importlib.invalidate_caches()  # the folder may have been written a moment ago
        self.file = file
        self._working_folder = str(file.parent)
        libraries = [folder for folder in library_path() if folder != self._working_folder]
        self._path = [*libraries, self._working_folder]

        self.module_name = file.stem.replace(".", "_")
        if is_library(self.module_name, libraries):
            self.module_name += "_entry"
        beside = {name.removesuffix(".py") for name in os.listdir(file.parent)}
        helpers = {one for one in beside if one.isidentifier() and not is_library(one, libraries)}
        self._own_names = helpers | {self.module_name}
        self._modules: dict[str, ModuleType] = {}
        self._is_entered = False

    def helpers(self) -> list[ModuleType]:
        """List the modules that the file has imported from its folder. Call it inside the scope.

        Returns:
            Those modules, without the file's own.
        """
        names = _loaded_under(self._own_names - {self.module_name})
        return [sys.modules[name] for name in names]

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Switch the process to the file's surroundings, and back afterwards.

        What the file's code does to its working folder and `sys.path` lasts until its next turn.
        """
        with SCOPE_LOCK:
            if self._is_entered:
                yield
                return
            callers_folder = os.getcwd()
            callers_path = sys.path
            os.chdir(self._working_folder)
            sys.path = self._path
            self._is_entered = True
            try:
                with self._own_modules():
                    yield
            finally:
                self._is_entered = False
                self._path = sys.path
                sys.path = callers_path
                self._working_folder = os.getcwd()
                os.chdir(callers_folder)

    @contextmanager
    def _own_modules(self) -> Iterator[None]:
        """Put the folder's modules in `sys.modules`, in place of any that have the same names."""
        clashes = sys.modules.keys() & self._own_names
        displaced = {name: sys.modules.pop(name) for name in _loaded_under(clashes)}
        sys.modules.update(self._modules)
        count = len(sys.modules)
        try:
            yield
        finally:
            # Searching all modules takes longer than a turn, so do it only after an import.
            has_imported = len(sys.modules) != count
            names = _loaded_under(self._own_names) if has_imported else list(self._modules)
            self._modules = {name: sys.modules.pop(name) for name in names if name in sys.modules}
            sys.modules.update(displaced)


def _loaded_under(top_names: Collection[str]) -> list[str]:
    """Return the names in `sys.modules` of these top-level modules and their submodules."""
    if not top_names:
        return []
    return [name for name in list(sys.modules) if name.partition(".")[0] in top_names]
