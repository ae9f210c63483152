"""Step through a recorded game, or write it as a GIF."""

import argparse
from collections.abc import Iterator
from itertools import islice

from krig_env.apps.interactive.cycle import cycle_length_of
from krig_env.cli.display import add_screen_flags, screen_for
from krig_env.cli.parser import number
from krig_env.core.checks import printable, require
from krig_env.core.errors import KrigValueError
from krig_env.core.files import check_writable
from krig_env.core.scene import Scene
from krig_env.formats.records import Record, load_record, replay, rules_of
from krig_env.view.screen import AUTO, DELAY, QUIT, Screen
from krig_env.view.wording import last_words

MAX_FRAMES = 2000
SHORTEST_FRAME = 0.02  # seconds; browsers slow down a GIF whose frames are shorter


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig replay`."""
    parser.add_argument("record", metavar="FILE", help="a game that --record saved")
    parser.add_argument("--gif", metavar="FILE", help="write an animation there, and ask nothing")
    parser.add_argument(
        "--rounds", type=number, nargs=2, metavar=("FIRST", "LAST"), help="show only these"
    )
    add_screen_flags(parser)


def main(flags: argparse.Namespace) -> None:
    """Show the record on a screen, or write it as a GIF."""
    record = load_record(flags.record)
    played = record["final"]["rounds"]
    first, last = flags.rounds or (0, played)
    if not 0 <= first <= min(last, played):
        raise KrigValueError(
            f"--rounds must be two rising numbers, and this game has {played:,} rounds"
        )
    scenes = _scenes(record, first, last, flags.reveal)
    if flags.gif is not None:
        _write_gif(scenes, flags.gif, DELAY if flags.delay is None else flags.delay)
        return

    with screen_for(flags, rules_of(record)) as screen:
        last_scene = _step_through(scenes, screen)
        if last_scene is None:
            return
        shows_the_end = last >= played
        screen.finish(last_words(last_scene, cycle_length_of(record)) if shows_the_end else "")


def _scenes(record: Record, first: int, last: int, reveal: bool) -> Iterator[Scene]:
    """Yield the scenes of the rounds from `first` to `last`. The deal is round 0."""
    for games in replay(record):
        scene = games.scene(reveal=reveal)
        if scene.rounds > last:
            return
        if scene.rounds >= first:
            yield scene


def _step_through(scenes: Iterator[Scene], screen: Screen) -> Scene | None:
    """Show a scene for each Enter. Return the last one, or None if the viewer left before it."""
    scene = next(scenes)
    screen.show(scene, None)
    waits_for_enter = True
    for scene in scenes:
        if waits_for_enter:
            key = screen.ask("see the next layer")
            if key == QUIT:
                return None
            waits_for_enter = key not in (AUTO, None)  # asked to play on, or no input is left
        elif screen.pause() in (QUIT, None):
            return None
        screen.show(scene, None)
    return scene


def _write_gif(scenes: Iterator[Scene], path: str, seconds: float) -> None:
    check_writable(path, (".gif",))
    require("PIL", "view")
    from krig_env.view.gif import save_gif

    frames = list(islice(scenes, MAX_FRAMES + 1))
    if len(frames) > MAX_FRAMES:
        raise KrigValueError(
            f"a GIF holds at most {MAX_FRAMES:,} layers: choose some with --rounds"
        )
    save_gif(frames, path, max(SHORTEST_FRAME, seconds))
    print(f"Wrote {len(frames):,} frames to {printable(path)}")
