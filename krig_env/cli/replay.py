"""Step through a recorded game, or write it as a GIF."""

import argparse
from collections.abc import Iterator
from itertools import islice
from typing import Any

from krig_env.cli import flags as shared
from krig_env.cli.display import add_screen_flags, screen_for
from krig_env.core.checks import printable, require
from krig_env.core.errors import KrigValueError
from krig_env.core.files import check_writable
from krig_env.core.rules import Rules
from krig_env.core.scene import Scene
from krig_env.formats.records import load_record, replay
from krig_env.interactive.live import endless
from krig_env.interactive.play import play
from krig_env.view.screen import AUTO, DELAY, QUIT

MAX_FRAMES = 2000


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("record", metavar="FILE", help="a game that --record saved")
    add("--gif", metavar="FILE", help="write an animation there, and ask nothing")
    add("--rounds", type=shared.number, nargs=2, metavar=("FIRST", "LAST"), help="show only these")
    add_screen_flags(parser)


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
    with screen_for(flags, Rules(**record["rules"])) as screen:
        asking = True
        for i, scene in enumerate(scenes):
            if i and asking:
                if (key := screen.ask("see the next layer")) == QUIT:
                    return
                asking = key not in (AUTO, None)  # asked to play on, or no input is left
            elif i and screen.pause() in (QUIT, None):
                return
            screen.show(scene, None)
        screen.finish(_last_words(record) if last >= played else "")


def _last_words(record: dict[str, Any]) -> str:
    """Why a record stops, if its game has no end."""
    if record["final"]["end"] is not None:
        return ""
    if (rules := Rules(**record["rules"])).can_cycle:
        result = play(rules, **{name: record[name] for name in ("deal", "seed", "shuffle", "game")})
        if result.cycle_length and record["final"]["rounds"] >= result.rounds:
            return endless(result.cycle_length)
    return "The record stops here, in mid-game."


def _write_gif(scenes: Iterator[Scene], flags: argparse.Namespace) -> None:
    check_writable(flags.gif, (".gif",))
    require("PIL", "view")
    from krig_env.view.picture import save_gif

    frames = list(islice(scenes, MAX_FRAMES + 1))
    if len(frames) > MAX_FRAMES:
        raise KrigValueError(
            f"a GIF holds at most {MAX_FRAMES:,} layers: choose some with --rounds"
        )
    save_gif(frames, flags.gif, max(0.02, DELAY if flags.delay is None else flags.delay))
    print(f"Wrote {len(frames):,} frames to {printable(flags.gif)}")
