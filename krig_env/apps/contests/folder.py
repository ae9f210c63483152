"""A folder of hand-ins: which entries it has, and what each takes along into its private copy."""

import errno
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path, PurePath

from krig_env.apps.contests import contents
from krig_env.apps.contests.contents import ENTRY_SUFFIXES, KINDS, PYTHON
from krig_env.apps.contests.processes import folder_that_ends_with_us
from krig_env.apps.contests.zips import files_in_zip, is_zip, unpack
from krig_env.core.errors import KrigFileNotFoundError, KrigValueError
from krig_env.core.files import Where
from krig_env.evaluation.entrants import Entries, HandIn
from krig_env.formats.runs import is_run

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def open_entries(folder: Where) -> Iterator[Entries]:
    """Find the entries in a folder, without running or reading any.

    A Python file, a weights or ONNX file, or a saved run is an entry. So is a subfolder or a zip
    with one of those in it, or with several of which one is called `policy`, `agent`, `main` or as
    the hand-in is. A name that begins with an underscore marks a helper. A tournament between the
    entries runs their code with your rights.

    Args:
        folder: The folder of hand-ins. Nothing in it is changed.

    Yields:
        The entries. Zips are unpacked into a temporary folder, which lasts until the block ends.

    Raises:
        KrigFileNotFoundError: If there is no such folder.
        KrigValueError: If it holds no entry.

    Examples:
        >>> rules = krig_env.Rules(variant="choose")
        >>> with krig_env.open_entries("entries") as entries:
        ...     standings = krig_env.tournament(rules, [entries, "counter"], games=200)
    """
    if not Path(folder).is_dir():
        raise KrigFileNotFoundError(f"there is no folder {folder}")
    paths = contents.visible_in(Path(folder).resolve())
    paths = [path for path in paths if not path.name.startswith("_")]
    found: list[HandIn] = []
    skipped: dict[str, str] = {}
    with ExitStack() as stack:
        rooms = stack.enter_context(folder_that_ends_with_us()) if any(map(is_zip, paths)) else ""
        for number, path in enumerate(paths):
            try:
                found.append(_hand_in(path, Path(rooms, str(number))))
            except KrigValueError as error:
                skipped[path.name] = str(error)
            except OSError as error:
                if error.errno in _NO_ROOM:  # that is no fault of the hand-in
                    raise
                skipped[path.name] = f"it cannot be read: {error.strerror or error}"
        if not found:
            reasons = "".join(f"; {name}: {skipped[name]}" for name in list(skipped)[:3])
            raise KrigValueError(
                f"{folder} is no saved run, and has no Python file, weights file or run{reasons}"
            )
        yield Entries(_by_label(found), skipped)


def _by_label(hand_ins: list[HandIn]) -> dict[str, HandIn]:
    """Name each hand-in by its stem, or in full where two share a stem."""
    counts = Counter(hand_in.label for hand_in in hand_ins)
    labelled = {}
    for hand_in in hand_ins:
        label = hand_in.label if counts[hand_in.label] == 1 else hand_in.file_name
        labelled[label] = replace(hand_in, label=label)
    return labelled


def _hand_in(path: Path, room: Path) -> HandIn:
    """Return the entry that a path is or holds, or raise why not. A zip is unpacked in `room`."""
    if path.is_dir():
        if not is_run(path):  # which is never copied
            contents.check_limits(contents.sizes_of(contents.everything_in(path)[1:]))
        return _entry_within(path, path.name, file_name=path.name)
    if is_zip(path):
        unpack(path, room)
        return _entry_within(room, path.stem, file_name=path.name)
    if path.is_file() and path.suffix.lower() in ENTRY_SUFFIXES:
        return HandIn(str(path), path.stem, file_name=path.name, shown_as=path.name)
    if path.suffix.lower() == ".ipynb":
        raise KrigValueError("a notebook cannot enter: save its policy in a .py file")
    if PYTHON in (suffix.lower() for suffix in path.suffixes[:-1]):
        raise KrigValueError("its name must end in .py")
    raise KrigValueError(f"it is not {KINDS}")


def _entry_within(root: Path, label: str, file_name: str) -> HandIn:
    entry = contents.entry_among(contents.files_in(root), label)
    shown_as = (file_name / entry).as_posix()
    return HandIn(str(root / entry), label, file_name=file_name, shown_as=shown_as, root=root)


def shared_in(folder: Path) -> list[PurePath]:
    """List what each loose Python file in a folder gets: the helpers, and all the data.

    Args:
        folder: The folder.

    Returns:
        The files and folders, relative to it.

    Raises:
        KrigValueError: If they are past the limits. It names them, the largest first.
    """
    tops = filter(_is_shared, contents.visible_in(folder))
    paths = {top.name: contents.everything_in(top) for top in tops}
    sizes = {name: contents.sizes_of(paths[name]) for name in paths}

    def share_of_limits(name: str) -> float:
        return max(sum(sizes[name]) / contents.MAX_BYTES, len(sizes[name]) / contents.MAX_FILES)

    try:
        contents.check_limits([size for name in sizes for size in sizes[name]], "they hold")
    except KrigValueError as error:
        largest = contents.listing(sorted(sizes, key=share_of_limits, reverse=True))
        raise KrigValueError(
            f"each loose Python file in {folder} gets a copy of the helpers and the data there, "
            f"but {error}. Move some out, or into their owner's subfolder. Largest first: {largest}"
        ) from None
    return [path.relative_to(folder) for name in paths for path in paths[name]]


def _is_shared(path: Path) -> bool:
    """Tell whether something is a helper or data, and not another person's code or hand-in."""
    if path.name.startswith("_"):
        return True
    if path.is_dir():
        return not contents.candidates_among(contents.files_in(path))
    if is_zip(path):
        try:
            return not contents.candidates_among(files_in_zip(path))
        except (KrigValueError, OSError):
            return False
    return path.suffix.lower() != PYTHON
