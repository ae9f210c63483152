"""Play in the terminal, or watch two policies."""

import argparse
import os
from contextlib import suppress
from dataclasses import asdict

from krig_env.checks import MAX_SEED, whole
from krig_env.cli import flags as shared
from krig_env.cli import terminal
from krig_env.cli.output import print_json
from krig_env.engine import SCRIPTS, Games
from krig_env.errors import KrigValueError
from krig_env.files import check_writable
from krig_env.formats.records import Recorder
from krig_env.scene import Scene
from krig_env.study.job import Job
from krig_env.study.play import play


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, number = parser.add_argument, shared.number
    seats = parser.add_mutually_exclusive_group().add_argument
    text = "a policy or a saved run, for each other seat or for all (default: top)"
    seats("--opponent", nargs="+", metavar="POLICY", help=text)
    seats("--watch", nargs="*", metavar="POLICY", help="watch these play, one for each seat or all")
    text = "the policy that plays out the rest for you (default: striker)"
    add("--auto", choices=SCRIPTS, default="striker", metavar="POLICY", help=text)
    add("--seed", type=number, metavar="N", help="(default: a new one, which is printed)")
    add("--game", type=number, default=0, metavar="N", help="which game of that seed (default: 0)")
    add("--record", metavar="FILE", help="save the game there, also if you leave half-way")
    add("--json", action="store_true", help="with --watch: print only the result, as JSON")
    terminal.add_view_flags(parser)
    shared.add_deal_flags(parser)
    shared.add_rule_flags(parser, variant="choose")


def main(flags: argparse.Namespace) -> None:
    rules, deal, watching = shared.rules_of(flags), shared.deal_of(flags), flags.watch is not None
    given = shared.policies_of(flags.watch if watching else flags.opponent) or "top"
    wanted = rules.players - (not watching)
    given = [given] * wanted if isinstance(given, str) else given
    if len(given) != wanted:
        raise KrigValueError(f"give one policy or {wanted}, not {len(given)}")
    policies = given if watching else [flags.auto, *given]
    names = [f"{seat}: {os.path.basename(name.rstrip('/'))}" for seat, name in enumerate(policies)]
    names[0] = names[0] if watching else "You"
    job, number = Job(rules, flags.seed, policies, deal, flags.shuffle), flags.game
    if flags.record is not None:
        check_writable(flags.record)
        if flags.deal and os.path.realpath(flags.deal) == os.path.realpath(flags.record):
            raise KrigValueError(f"--record would replace the deal in {flags.deal}")
    start = {"deal": deal, "seed": job.seed, "shuffle": job.shuffle, "game": number}
    if flags.json:
        if not watching:
            raise KrigValueError("--json needs --watch, since it leaves no room to ask for cards")
        print_json(asdict(play(rules, policies=job.players, record=flags.record, **start)))
        return
    games = job.games(1)
    games.start(job.seed, whole("game", number, 0, MAX_SEED))
    recorder = Recorder(games)
    last_round, endless = terminal.cycle(rules, start)
    print(f"Krig, seed {job.seed}" + (f", game {number}" if number else ""))
    try:
        with suppress(KeyboardInterrupt):
            scene = _run(games, job, recorder, names, flags, last_round)
            if scene.rounds == last_round and scene.taker is not None:
                print(endless)
    finally:
        if flags.record is not None:
            recorder.save(flags.record)
    print(f"\nSaved. To see it again: krig replay {flags.record}" if flags.record else "")


def _run(
    games: Games,
    job: Job,
    recorder: Recorder,
    names: list[str],
    flags: argparse.Namespace,
    last_round: int | None,
) -> Scene:
    """Play until the game ends, repeats in `last_round`, or is left. Returns its last scene."""
    watching = flags.watch is not None
    asking = not watching
    for _ in games.course():
        recorder.add_layer()
        scene = games.scene(reveal=flags.reveal)
        over = scene.end is not None or (scene.rounds == last_round and scene.taker is not None)
        if asking or watching or over:
            terminal.show(scene, names)
        if over:
            return scene
        if watching:
            terminal.pause(flags.delay)
        elif asking:
            key = terminal.AUTO if scene.seats[0].out else _ask(scene)
            if key in (terminal.QUIT, None):
                return scene
            asking = key != terminal.AUTO
            games.seat([None if asking else job.players[0], *job.players[1:]])
            games.choose(0, int(key) - 1 if key and asking else 0)
    return scene


def _ask(scene: Scene) -> str | None:
    you, way = scene.seats[0], "down" if scene.next_is_down else "up"
    if you.lays and len(you.hand) > 1:
        keys = [str(slot + 1) for slot in range(len(you.hand))]
        return terminal.ask(f"Lay which card face {way}? 1 to {keys[-1]}", keys)
    return terminal.ask(f"Enter = lay face {way}" if you.lays else "Enter = go on", ["", "1"])
