"""Step through a recorded game, or write it as a GIF."""

import argparse
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from krig_env.checks import require
from krig_env.cli import flags as shared
from krig_env.cli import terminal
from krig_env.errors import KrigValueError
from krig_env.files import check_writable
from krig_env.formats.records import load_record, replay
from krig_env.rules import Rules
from krig_env.scene import Scene

MAX_FRAMES = 2000


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("record", metavar="FILE", help="a game that --record saved")
    add("--gif", metavar="FILE", help="write an animation there, and ask nothing")
    add("--rounds", type=shared.number, nargs=2, metavar=("FIRST", "LAST"), help="show only these")
    terminal.add_view_flags(parser)


def main(flags: argparse.Namespace) -> None:
    record = load_record(flags.record)
    played = record["final"]["rounds"]
    first, last = flags.rounds or (0, played)
    if not 0 <= first <= min(last, played):
        raise KrigValueError(
            f"--rounds must be two rising numbers, and this game has {played:,} rounds"
        )
    scenes = (games.scene(reveal=flags.reveal) for games in replay(record))
    scenes = (scene for scene in scenes if first <= scene.rounds <= last)
    if flags.gif is not None:
        _write_gif(scenes, flags)
        return
    with suppress(KeyboardInterrupt):
        key: str | None = ""
        for i, scene in enumerate(scenes):
            if i and key == "":
                key = terminal.ask("Enter = next layer", [""])
            elif i:  # asked to play on, or there is no input left to ask
                terminal.pause(flags.delay)
            if key == terminal.QUIT:
                return
            terminal.show(scene)
        if record["final"]["end"] is None and last >= played:
            start = {name: record[name] for name in ("deal", "seed", "shuffle", "game")}
            repeat, endless = terminal.cycle(Rules(**record["rules"]), start)
            print(endless if repeat and played >= repeat else "The record stops here, in mid-game.")


def _write_gif(scenes: Iterator[Scene], flags: argparse.Namespace) -> None:
    check_writable(flags.gif, (".gif",))
    require("PIL", "view")
    from krig_env.view.picture import save_gif

    frames = list(islice(scenes, MAX_FRAMES + 1))
    if len(frames) > MAX_FRAMES:
        raise KrigValueError(
            f"a GIF holds at most {MAX_FRAMES:,} layers: choose some with --rounds"
        )
    save_gif(frames, flags.gif, max(0.02, terminal.DELAY if flags.delay is None else flags.delay))
    print(f"Wrote {len(frames):,} frames to {flags.gif}")
