"""Entrants in the form in which they are sent to a process of their own."""

import os
import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import cloudpickle

from krig_env.apps.contests.neighbours import files_for, imports_in
from krig_env.core.errors import KrigValueError
from krig_env.core.files import naming
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.entrants import is_python_file
from krig_env.policies.contract import Policy
from krig_env.policies.names import CHAMPIONS, MASTERS, TrustedPath, is_name
from krig_env.policies.python_files.errors import cause
from krig_env.policies.python_files.loading import run_entry, split_path
from krig_env.policies.python_files.scope import FolderScope, library_path


@dataclass(frozen=True)
class FileProgram:
    """An entry that is a Python file. It runs in a private copy.

    Attributes:
        file: Its absolute path.
        policy_name: The policy that was picked with "bo.py:name", or None.
        files: What its copy holds, relative to its folder.
        libraries: The `sys.path` that it gets, besides its copy.
        uses_torch: Whether its code imports PyTorch.
    """

    file: Path
    policy_name: str | None
    files: list[Path]
    libraries: list[str]
    uses_torch: bool

    def copy_to(self, folder: Path) -> None:
        """Make the private copy.

        Args:
            folder: An empty folder.
        """
        for file in self.files:
            target = folder / file
            with naming(target):
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(self.file.parent / file, target)

    def load(self, folder: Path, stack: ExitStack) -> object:
        """Run the file, in its own process.

        Args:
            folder: Its private copy.
            stack: Keeps the file's surroundings in place for as long as it plays.

        Returns:
            Its policy.
        """
        sys.path = list(self.libraries)
        sys.argv = [self.file.name]
        scope = FolderScope(folder / self.file.name)
        stack.enter_context(scope.entered())
        return run_entry(scope, self.policy_name, shown_as=Path(self.file.name))


@dataclass(frozen=True)
class PickledProgram:
    """A policy that was passed from Python, or the path of a weights file or a run.

    Attributes:
        pickled: The policy, as cloudpickle wrote it.
        path: The caller's `sys.path`, on which the modules that it refers to are found.
        working_folder: The caller's working folder.
        uses_torch: Whether it refers to PyTorch.
    """

    pickled: bytes
    path: list[str]
    working_folder: str
    uses_torch: bool

    def copy_to(self, folder: Path) -> None:
        """Do nothing: it has no files of its own."""

    def load(self, folder: Path, stack: ExitStack) -> object:
        """Unpickle the policy, in its own process. The arguments are those of `FileProgram`."""
        os.chdir(self.working_folder)
        sys.path = list(self.path)
        return cloudpickle.loads(self.pickled)


Program: TypeAlias = FileProgram | PickledProgram


def program_for(policy: Policy) -> Program | str:
    """Prepare an entrant for a contest. None of its code runs here.

    Args:
        policy: The entrant.

    Returns:
        Its program, or the name of one of our own policies, which the referee plays itself.

    Raises:
        KrigError: If its file does not exist, or it cannot be pickled.
    """
    if is_name(policy, *SCRIPTED_POLICIES, *CHAMPIONS, *MASTERS):
        return str(policy)
    if isinstance(policy, TrustedPath) and is_python_file(policy):
        return _file_program(policy.path)
    try:
        pickled = cloudpickle.dumps(policy)
    except Exception as error:
        raise KrigValueError(f"it cannot be sent to a process: {cause(error)}") from error
    return PickledProgram(
        pickled=pickled,
        path=list(sys.path),
        working_folder=os.getcwd(),
        uses_torch="torch" in sys.modules and b"torch" in pickled,
    )


def _file_program(path: str) -> FileProgram:
    file, policy_name = split_path(path)
    file = file.resolve()
    files = files_for(file)
    imported = imports_in(file.parent / one for one in files)
    return FileProgram(
        file=file,
        policy_name=policy_name,
        files=files,
        libraries=library_path(),
        uses_torch=not imported.isdisjoint({"torch", "stable_baselines3", "sb3_contrib"}),
    )
