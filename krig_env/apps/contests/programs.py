"""Entrants in the form in which they are sent to a process of their own."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePath
from typing import TypeAlias

import cloudpickle

from krig_env.apps.contests.contents import PYTHON, check_limits, everything_in, sizes_of
from krig_env.apps.contests.folder import shared_in
from krig_env.core.files import naming
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.entrants import HandIn, is_python_file
from krig_env.policies.contract import Policy
from krig_env.policies.names import CHAMPIONS, MASTERS, is_name
from krig_env.policies.python_files.errors import cause
from krig_env.policies.python_files.loading import run_file, split_path
from krig_env.policies.python_files.scope import FolderScope, library_path


@dataclass(frozen=True)
class FileProgram:
    """An entry that is a Python file. It runs in a private copy.

    Attributes:
        root: The folder that is copied from.
        file: The entry, relative to that.
        contents: The files and folders of its copy, relative to that, each folder first.
        policy_name: The policy that was picked with "bo.py:name", or None.
        libraries: The `sys.path` that it gets, besides its copy.
    """

    root: Path
    file: PurePath
    contents: list[PurePath]
    policy_name: str | None
    libraries: list[str]

    def copy_to(self, folder: Path) -> None:
        """Make the private copy in an empty folder."""
        for path in self.contents:
            if (self.root / path).is_dir():
                (folder / path).mkdir()
            else:
                with naming(folder / path):
                    shutil.copy(self.root / path, folder / path)

    def load(self, folder: Path, stack: ExitStack) -> tuple[str, object]:
        """Run the file, in its own process.

        Args:
            folder: Its private copy.
            stack: Keeps the file's surroundings in place for as long as it plays.

        Returns:
            The name that its policy has in the file, and that policy.
        """
        sys.path = list(self.libraries)
        sys.argv = [self.file.name]
        scope = FolderScope(folder / self.file)
        stack.enter_context(scope.entered())
        return run_file(scope, self.policy_name, shown_as=Path(self.file.name))

    def hint_for(self, error: BaseException) -> str:
        """Return what to add to an error that comes of importing another's hand-in, or ""."""
        for one in (error, error.__cause__):
            if isinstance(one, ModuleNotFoundError) and one.name:
                top = one.name.partition(".")[0]
                paths = {self.file.with_name(top), self.file.with_name(top + PYTHON)}
                if any((self.root / path).exists() for path in paths - set(self.contents)):
                    return f"; only helpers come along, so call it _{top}"
        return ""


@dataclass(frozen=True)
class PickledProgram:
    """A policy that was passed from Python, or the path of a network or a run.

    Its methods are those of `FileProgram`.

    Attributes:
        pickled: The policy, as cloudpickle wrote it.
        path: The caller's `sys.path`, on which the modules that it refers to are found.
        working_folder: The caller's working folder.
    """

    pickled: bytes
    path: list[str]
    working_folder: str

    def copy_to(self, folder: Path) -> None:
        """Do nothing: it has no files of its own."""

    def load(self, folder: Path, stack: ExitStack) -> tuple[str, object]:
        """Unpickle the policy, in its own process. It has no name in any file."""
        os.chdir(self.working_folder)
        sys.path = list(self.path)
        return "", cloudpickle.loads(self.pickled)

    def hint_for(self, error: BaseException) -> str:
        """Return no hint."""
        return ""


Program: TypeAlias = FileProgram | PickledProgram


def programs_for(
    policies: Mapping[str, Policy], fail: Callable[[str, str], None]
) -> dict[str, Program | str]:
    """Prepare the entrants for a contest. None of their code runs here.

    Args:
        policies: The entrants, by name.
        fail: Is given the name of each one that cannot be sent to a process, and the reason.

    Returns:
        The program of each other entrant. One of our own policies stays a name, and the referee
        plays it itself.

    Raises:
        KrigValueError: If there is too much data beside a loose Python file.
    """
    shared = cache(shared_in)
    programs: dict[str, Program | str] = {}
    for name, policy in policies.items():
        if is_name(policy, *SCRIPTED_POLICIES, *CHAMPIONS, *MASTERS):
            programs[name] = str(policy)
        elif is_python_file(policy):
            try:
                file, policy_name = split_path(str(policy))
                file.open("rb").close()
            except OSError as error:
                fail(name, cause(error))
                continue
            root = policy.root if isinstance(policy, HandIn) else None
            programs[name] = _file_program(file, policy_name, root, shared)
        else:
            try:
                pickled = cloudpickle.dumps(policy)
            except Exception as error:
                fail(name, f"it cannot be sent to a process: {cause(error)}")
                continue
            programs[name] = PickledProgram(pickled, list(sys.path), os.getcwd())
    return programs


def _file_program(
    file: Path, policy_name: str | None, root: Path | None, shared: Callable[[Path], list[PurePath]]
) -> FileProgram:
    """Prepare a Python file. `root` is its subfolder or unpacked zip, or None if it is loose."""
    if root is None:
        file = file.resolve()
        root = file.parent
        contents = list(dict.fromkeys([PurePath(file.name), *shared(root)]))
    else:
        paths = everything_in(root)[1:]
        check_limits(sizes_of(paths), f"{root} holds")
        contents = [path.relative_to(root) for path in paths]
    return FileProgram(root, file.relative_to(root), contents, policy_name, library_path())
