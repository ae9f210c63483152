"""What runs in a referee's process: it deals, keeps the games, and asks the entries' processes."""

import multiprocessing
import os
import pickle
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
import traceback
from contextlib import ExitStack, suppress
from typing import BinaryIO, NoReturn

import psutil

from krig_env.apps.contests.processes import kill_descendants
from krig_env.apps.contests.remote_entry import HAS_FORK_SERVER, EntryFailedError, RemoteEntry
from krig_env.apps.contests.seeding import seed_for
from krig_env.apps.contests.tasks import KeptGame, Settings, Task, Verdict
from krig_env.core.errors import KrigError
from krig_env.core.files import PAUSES
from krig_env.engine import while_compiling
from krig_env.evaluation.match import Played, matches
from krig_env.policies.player import Player
from krig_env.policies.players import player_for

KEPT_DEALS = 2  # of each match, from every seat


def main() -> None:
    """Carry out the tasks on standard input until the caller ends this process, or dies.

    Its arguments are the core to stay on, or "" for any, and a folder for temporary files.
    """
    _, core, tempfile.tempdir = sys.argv
    if core:
        with suppress(psutil.Error, OSError, ValueError):  # it only saves time
            psutil.Process().cpu_affinity([int(core)])  # the entries' processes inherit it
    # Where SIGTERM is sent to all processes, this one stays to clear up after the caller.
    signal.signal(signal.SIGTERM, lambda *_: None)
    from_caller, to_caller = _take_standard_streams()
    tasks: queue.SimpleQueue[tuple[Settings, Task]] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(from_caller, tasks), daemon=True).start()
    while True:
        settings, task = tasks.get()
        if HAS_FORK_SERVER:  # it reads this as it starts, which the first entry makes it do
            multiprocessing.set_forkserver_preload(_modules_to_preload(settings))
        answer: Verdict | Exception
        try:
            answer = judge(settings, task)
        except Exception as error:
            error.add_note(f"In the referee's process:\n{traceback.format_exc()}")
            answer = error
        with suppress(OSError):  # the caller has died, which `_listen` deals with
            to_caller.write(pickle.dumps(answer))
            to_caller.flush()


def judge(settings: Settings, task: Task) -> Verdict:
    """Load a task's entrants, each in a new process, and play their match if there are two.

    Args:
        settings: The contest's settings.
        task: The task.

    Returns:
        What came of it. An entrant's failure is part of that, and is not raised.
    """
    names = list(task.programs)
    played = None
    failures = {}
    players: dict[str, Player] = {}
    kept: list[KeptGame] = []
    entries: dict[str, RemoteEntry] = {}
    with ExitStack() as stack:
        try:
            for side, (name, program) in enumerate(task.programs.items()):
                if isinstance(program, str):
                    players[name] = _our_own(name, program, settings)
                    continue
                entry = RemoteEntry(name, program, seed_for(settings.seed, names, side), settings)
                entries[name] = stack.enter_context(entry)
                while_compiling.append(entry.clock.paused)
                stack.callback(while_compiling.remove, entry.clock.paused)
                players[name] = entry.load()
            if len(players) == 2:
                result = _play(settings, players)
                for entry in entries.values():
                    entry.check_time()
                played, kept = result
        except EntryFailedError as failure:
            failures[failure.name] = failure.reason
    printed = {name: entry.printed() for name, entry in entries.items()}
    opened = {name: entry.opened for name, entry in entries.items() if entry.opened}
    return Verdict(
        played=played,
        failures=failures,
        sees_all=[name for name, player in players.items() if player.sees_all],
        games=kept,
        printed={name: text for name, text in printed.items() if text},
        policy_names={name: one.policy_name for name, one in opened.items()},
        own_rules={name: one.own_rules for name, one in opened.items() if one.own_rules},
        has_torch=any(entry.has_torch for entry in entries.values()),
    )


def _play(settings: Settings, players: dict[str, Player]) -> tuple[Played, list[KeptGame]]:
    first, other = players
    [played] = matches(
        settings.rules,
        [(players[first], players[other])],
        settings.games,
        settings.seed,
        workers=1,
        kept_deals=KEPT_DEALS if settings.keeps_games else 0,
    )
    seats = range(settings.rules.players)
    kept = [
        KeptGame([first if seat == own else other for seat in seats], record["game"], record)
        for own, record in played.kept
    ]
    return played._replace(kept=()), kept


def _our_own(name: str, policy: str, settings: Settings) -> Player:
    """Load a policy that we ship. It needs no process, and its kernels stay loaded here."""
    try:
        return player_for(policy, settings.rules, "it")
    except KrigError as error:
        raise EntryFailedError(name, str(error)) from error


def _modules_to_preload(settings: Settings) -> list[str]:
    libraries = ["torch"] if settings.preloads_torch else []
    return [*libraries, "krig_env.apps.contests.preload"]


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Move the pipes from and to the caller to where no child inherits them and no print goes."""
    from_caller = os.fdopen(os.dup(0), "rb")
    to_caller = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "r+b") as nowhere:
        os.dup2(nowhere.fileno(), 0)
        os.dup2(nowhere.fileno(), 1)
    return from_caller, to_caller


def _listen(from_caller: BinaryIO, tasks: queue.SimpleQueue[tuple[Settings, Task]]) -> NoReturn:
    """Pass tasks on. The pipe closes however the caller dies, and then all our processes end."""
    try:
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                tasks.put(pickle.load(from_caller))
    except Exception:
        traceback.print_exc()
    kill_descendants(psutil.Process())
    _remove_folder(tempfile.gettempdir())
    os._exit(1)


def _remove_folder(folder: str) -> None:
    """Try a few times, since on Windows a log stays for as long as the main thread reads it."""
    for pause in PAUSES:
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(pause)
