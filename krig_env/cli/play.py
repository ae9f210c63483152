"""Play in the terminal or in a window, or watch policies play."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

from krig_env.cli import flags as shared
from krig_env.cli.display import add_screen_flags, screen_for
from krig_env.cli.output import note, print_json
from krig_env.core.checks import MAX_SEED, check_int
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import RULE_NAMES, Rules
from krig_env.engine import SCRIPTS
from krig_env.formats.records import load_record
from krig_env.interactive.live import LiveGame
from krig_env.interactive.play import HUMAN, STAND_IN, play, result_of, seat_labels, with_stand_ins
from krig_env.interactive.resume import players_of, who
from krig_env.policies.names import champion_for
from krig_env.simulation.job import Job
from krig_env.view.shell import command

SHORT_DECK = 20  # cards; a game with more takes a person over five minutes


def add_flags(parser: argparse.ArgumentParser) -> None:
    add, number = parser.add_argument, shared.number
    seats = parser.add_mutually_exclusive_group().add_argument
    text = "a policy or human, for each other seat or for all; master is the hardest (default: top)"
    seats("--opponent", nargs="+", metavar="POLICY", help=text)
    seats("--watch", nargs="*", metavar="POLICY", help="watch these play, one for each seat or all")
    text = f"the script that plays out the rest for you (default: {STAND_IN})"
    add("--auto", choices=SCRIPTS, default=STAND_IN, metavar="POLICY", help=text)
    add("--seed", type=number, metavar="N", help="(default: a new one, which is printed)")
    add("--game", type=number, metavar="N", help="which game of that seed (default: 0)")
    add("--record", metavar="FILE", help="save the game there, also if you leave half-way")
    add("--resume", metavar="RECORD", help="go on with a saved game, and save it there again")
    add("--json", action="store_true", help="with --watch: print only the result, as JSON")
    add_screen_flags(parser)
    shared.add_deal_flags(parser)
    shared.add_adviser_flag(parser)
    shared.add_rule_flags(parser, variant="choose")
    parser.set_defaults(**dict.fromkeys(RULE_NAMES))  # None: not given


def main(flags: argparse.Namespace) -> None:
    saved = None if flags.resume is None else _take_up(flags)
    vars(flags).update(asdict(Rules(variant="choose")) | shared.given_rules(flags))
    rules, deal = shared.rules_of(flags), saved["deal"] if saved else shared.deal_of(flags)
    given = _policies(flags, rules.players, saved)
    policies, people = with_stand_ins(given, rules.players, flags.auto)
    job = Job(rules, flags.seed, policies, deal, flags.shuffle)
    number = check_int("game", flags.game or 0, 0, MAX_SEED)
    if flags.record and flags.deal and Path(flags.deal).resolve() == Path(flags.record).resolve():
        raise KrigValueError(f"--record would replace the deal in {flags.deal}")
    if flags.json and (people or flags.window):
        raise KrigValueError("--json needs --watch, and shows no game and asks for no cards")
    if flags.json and not saved:
        start: dict[str, Any] = {
            "deal": deal,
            "seed": job.seed,
            "shuffle": job.shuffle,
            "game": number,
        }
        print_json(asdict(play(rules, policies=policies, record=flags.record, **start)))
        return
    live = LiveGame(job, number, people, flags.record, flags.adviser)
    live.recorder.who = who(given)
    if saved:
        live.catch_up(saved["layers"], saved["slots"])
    if flags.json:
        live.play()
        print_json(asdict(result_of(live.outcome, live.games)))
        return
    with screen_for(flags, rules) as screen:
        opening = f"Krig, seed {job.seed}" + (f", game {number}" if number else "")
        if people and not saved and deal is None and rules.deck_size > SHORT_DECK:
            opening += ". For a short game, add --ranks 5 --suits 2."
        if people and not (saved or flags.opponent) and rules.players == 2 and champion_for(rules):
            opening += "\nFor a hard game, add --opponent master."
        print(opening, flush=True)
        try:
            live.play(screen, seat_labels(given, people), flags.reveal)
        except KeyboardInterrupt:
            _say_what_is_saved(live, flags)
            raise
    _say_what_is_saved(live, flags)


def _say_what_is_saved(live: LiveGame, flags: argparse.Namespace) -> None:
    print()
    if live.saved:
        print("Saved. To see it again:", command("krig", "replay", Path(flags.record)))
    if live.saved and live.over and champion_for(live.job.rules):
        print("To see what each choice cost:", command("krig", "review", Path(flags.record)))
    if live.saved and not live.over:
        window = ["--window"] * flags.window
        print("To go on:", command("krig", "play", "--resume", Path(flags.record), *window))


def _take_up(flags: argparse.Namespace) -> dict[str, Any]:
    """The record of --resume. The flags that start a game are set to what it says."""
    record = load_record(flags.resume)
    if record["final"]["end"] is not None:
        again = command("krig", "replay", Path(flags.resume))
        raise KrigValueError(f"the game in {flags.resume} is over; to see it: {again}")
    fixed = asdict(Rules(**record["rules"])) | {
        name: record[name] for name in ("seed", "game", "shuffle")
    }
    usual = asdict(Rules(variant="choose")) | {"game": 0}
    for name in (*RULE_NAMES, "seed", "game", "shuffle", "deal"):
        given, flag = getattr(flags, name), "--" + name.replace("_", "-")
        if given is None or given is False or given == fixed.get(name):
            continue
        if given != usual.get(name):
            raise KrigValueError(f"{flag} cannot change the game in {flags.resume}: leave it out")
        note(f"{flag} has no effect: the game in {flags.resume} has {name}={fixed[name]}")
    vars(flags).update(fixed, record=flags.record or flags.resume)
    return record


def _policies(flags: argparse.Namespace, seats: int, saved: dict[str, Any] | None) -> list[str]:
    """A name or a path for each seat."""
    watching = flags.watch is not None
    given = shared.names_of(flags.watch if watching else flags.opponent)
    if saved and not given:
        if "players" in saved:
            kept = players_of(saved, flags.resume, note)
            return [flags.auto if watching and one == HUMAN else one for one in kept]
        if saved["slots"]:
            note(f"{flags.resume} does not say who played, so top does; --opponent changes that")
    wanted = seats - (not watching)
    if len(given) not in (0, 1, wanted):
        raise KrigValueError(f"give one policy or {wanted}, not {len(given)}")
    return [HUMAN] * (not watching) + (given if len(given) > 1 else (given or ["top"]) * wanted)
