"""`Archive`: the folder of `--record`, with games to review and what the entrants printed."""

import re
from collections.abc import Iterable
from pathlib import Path

from krig_env.apps.contests.tasks import Task, Verdict
from krig_env.core.checks import printable
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where, check_writable, naming
from krig_env.formats.records import save_record

GAMES = "games"
PRINTED = "printed"
MAX_NAME_BYTES = 24  # eight seats' names must fit in a file name of 255
_DEVICE_NAME = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)  # of Windows


class Archive:
    """Writes `games/al-vs-bo-1.json` and `printed/al.txt` as verdicts come in.

    A game's file names its entrants in the order of their seats, and ends with its deal's number.

    Args:
        folder: Where to write. It is made if need be.
        names: The entrants.

    Raises:
        KrigValueError: If the folder cannot be written, or holds another contest's files.
    """

    def __init__(self, folder: Where, names: Iterable[str]) -> None:
        self._folder = Path(folder)
        if self._folder.exists() and not self._folder.is_dir():
            raise KrigValueError(f"cannot record in {folder}: it is a file, not a folder")
        for part in (self._folder / GAMES, self._folder / PRINTED):
            with naming(part):
                part.mkdir(parents=True, exist_ok=True)
            if any(part.iterdir()):
                raise KrigValueError(f"cannot record in {folder}: {part} is not empty")
            check_writable(part / "file")
        self._file_names = _file_names(names)

    def add(self, task: Task, verdict: Verdict) -> None:
        """Keep a verdict's games, and append what its entrants printed.

        Args:
            task: The task.
            verdict: What came of it.
        """
        for game in verdict.games:
            seats = "-vs-".join(self._file_names[name] for name in game.seats)
            save_record(self._folder / GAMES / f"{seats}-{game.deal + 1}.json", game.record)
        for name, text in verdict.printed.items():
            opponents = [other for other in task.programs if other != name]
            heading = f"against {printable(opponents[0])}" if opponents else "on loading"
            path = self._folder / PRINTED / f"{self._file_names[name]}.txt"
            with naming(path), path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"--- {heading} ---\n{text.rstrip()}\n")


def _file_names(names: Iterable[str]) -> dict[str, str]:
    """Give each entrant a file name that is safe, and its own, on every system."""
    file_names = {}
    taken = set()
    for name in names:
        plain = re.sub(r"\W+", "_", name).encode()[:MAX_NAME_BYTES].decode(errors="ignore")
        file_name = plain
        number = 1
        while not file_name or file_name.casefold() in taken or _DEVICE_NAME.fullmatch(file_name):
            number += 1
            file_name = f"{plain}_{number}"
        taken.add(file_name.casefold())
        file_names[name] = file_name
    return file_names
