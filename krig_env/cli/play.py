"""Play in the terminal or in a window, or watch policies play."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from krig_env.apps.interactive.host import Host
from krig_env.apps.interactive.live import LiveGame
from krig_env.apps.interactive.play import (
    STAND_IN,
    play_unseen,
    seat_labels,
    seats_of_people,
    with_stand_ins,
)
from krig_env.apps.interactive.resume import HUMAN, describe_players, find_players
from krig_env.apps.interactive.tips import Tips
from krig_env.cli import flags as shared
from krig_env.cli.display import add_screen_flags, screen_for
from krig_env.cli.output import note, print_json
from krig_env.cli.parser import number
from krig_env.cli.rule_flags import add_rule_flags, flag_name, given_rules, rules_of
from krig_env.core.checks import MAX_SEED, check_int
from krig_env.core.errors import KrigValueError
from krig_env.core.files import Where
from krig_env.core.rules import Deal, Rules, beyond_deck
from krig_env.engine import SCRIPTED_POLICIES
from krig_env.evaluation.job import Job
from krig_env.formats import records
from krig_env.formats.records import Record, load_record
from krig_env.policies.names import CHAMPIONS, MASTERS, SHORT_RULES, champion_names, is_name
from krig_env.view.shell import command


@dataclass(frozen=True)
class _Start:
    """What fixes a game before any card is laid: it comes from the flags, or from --resume."""

    rules: Rules
    deal: Deal | None
    shuffle: bool
    seed: int | None
    number: int


def add_flags(parser: argparse.ArgumentParser) -> None:
    """Add the flags of `krig play`."""
    seats = parser.add_mutually_exclusive_group()
    seats.add_argument(
        "--opponent",
        nargs="+",
        metavar="POLICY",
        help="a policy or human, for each other seat or for all; master is the hardest "
        "(default: top)",
    )
    seats.add_argument(
        "--watch", nargs="*", metavar="POLICY", help="watch these play, one for each seat or all"
    )
    parser.add_argument(
        "--auto",
        choices=SCRIPTED_POLICIES,
        default=STAND_IN,
        metavar="POLICY",
        help=f"the scripted policy that plays out the rest for you (default: {STAND_IN})",
    )
    parser.add_argument(
        "--seed", type=number, metavar="N", help="(default: a new one, which is printed)"
    )
    parser.add_argument(
        "--game", type=number, metavar="N", help="which game of that seed (default: 0)"
    )
    parser.add_argument(
        "--record", metavar="FILE", help="save the game there, also if you leave half-way"
    )
    parser.add_argument(
        "--resume", metavar="RECORD", help="go on with a saved game, and save it there again"
    )
    parser.add_argument(
        "--json", action="store_true", help="with --watch: print only the result, as JSON"
    )
    add_screen_flags(parser)
    shared.add_deal_flags(parser)
    shared.add_adviser_flag(parser)
    add_rule_flags(parser, variant="choose", with_id=True)


def main(flags: argparse.Namespace) -> None:
    """Play or watch one game, from its deal or from where a record stops."""
    # Read once, so that a Python file is run once.
    typed = shared.names_of(flags.opponent if flags.watch is None else flags.watch)
    saved = None if flags.resume is None else _unfinished_record(flags.resume)
    start = _start_of_flags(flags, typed) if saved is None else _start_of_record(saved, flags)
    record_path = flags.record or flags.resume
    policies = _policies(flags, typed, start.rules.players, saved)
    people = seats_of_people(policies)
    if flags.json and (people or flags.window):
        raise KrigValueError("--json needs --watch, and shows no game and asks for no cards")

    seated = with_stand_ins(policies, flags.auto)
    job = Job(start.rules, start.seed, seated, start.deal, start.shuffle)
    players = describe_players(policies)
    if flags.json and saved is None:
        print_json(asdict(play_unseen(job, start.number, record_path, players)))
        return

    game = LiveGame(job, start.number, people, record_path, players, resume=saved)
    if flags.json:
        with game.saved_on_leaving():
            game.play_to_end()
        print_json(asdict(game.result()))
    else:
        _play_on_screen(game, policies, flags)


def _play_on_screen(game: LiveGame, policies: list[Where], flags: argparse.Namespace) -> None:
    tips = Tips(game, flags.adviser)
    with screen_for(flags, game.job.rules) as screen:
        print(_greeting(game, policies, flags), flush=True)
        try:
            Host(game, screen, seat_labels(policies), tips, flags.reveal).run()
        except KeyboardInterrupt:
            _print_next_steps(game, policies, flags)
            raise
    _print_next_steps(game, policies, flags)


def _start_of_flags(flags: argparse.Namespace, typed: Sequence[Where]) -> _Start:
    if flags.record and flags.deal and Path(flags.deal).resolve() == Path(flags.record).resolve():
        raise KrigValueError(f"--record would replace the deal in {flags.deal}")
    adviser = [] if flags.adviser is None else [flags.adviser]
    rules = rules_of(flags, [*typed, *adviser])
    return _Start(
        rules=rules,
        deal=shared.deal_of(flags, rules),
        shuffle=flags.shuffle,
        seed=flags.seed,
        number=check_int("game", flags.game or 0, 0, MAX_SEED),
    )


def _unfinished_record(path: str) -> Record:
    record = load_record(path)
    if record["final"]["end"] is not None:
        again = command("krig", "replay", Path(path))
        raise KrigValueError(f"the game in {path} is over; to see it: {again}")
    return record


def _start_of_record(record: Record, flags: argparse.Namespace) -> _Start:
    """Return how a saved game began. A flag that says otherwise is refused."""
    start = _Start(
        rules=records.rules_of(record),
        deal=record["deal"],
        shuffle=record["shuffle"],
        seed=record["seed"],
        number=record["game"],
    )
    fixed = asdict(start.rules) | {
        "deal": start.deal,
        "shuffle": start.shuffle,
        "seed": start.seed,
        "game": start.number,
    }
    given = {name: getattr(flags, name) for name in ("deal", "shuffle", "seed", "game")}
    for name, typed in (given_rules(flags) | given).items():
        was_typed = typed is not None and typed is not False
        if was_typed and typed != fixed[name]:
            is_of_id = name not in given and name not in flags.typed_rules
            flag = "--id" if is_of_id else flag_name(name)
            raise KrigValueError(f"{flag} cannot change the game in {flags.resume}: leave it out")
    return start


def _policies(
    flags: argparse.Namespace, typed: Sequence[Where], seats: int, saved: Record | None
) -> list[Where]:
    """Return a name or a path for each seat."""
    is_watched = flags.watch is not None
    if saved is not None and not typed:
        if "players" in saved:
            found = find_players(saved, flags.resume, note)
            return [flags.auto if is_watched and name == HUMAN else name for name in found]
        if saved["slots"]:
            note(f"{flags.resume} does not say who played, so top does; --opponent changes that")

    own_seat: list[Where] = [] if is_watched else [HUMAN]
    wanted = seats - len(own_seat)
    if len(typed) <= 1:
        for_all = typed[0] if typed else "top"
        return own_seat + [for_all] * wanted
    if len(typed) != wanted:
        raise KrigValueError(f"give one policy or {wanted}, not {len(typed)}")
    return [*own_seat, *typed]


def _greeting(game: LiveGame, policies: Sequence[Where], flags: argparse.Namespace) -> str:
    """Name the seed, and suggest to a person a shorter or a harder game that would work."""
    rules = game.job.rules
    greeting = f"Krig, seed {game.job.seed}"
    if game.number:
        greeting += f", game {game.number}"
    if not game.people or flags.resume is not None:
        return greeting

    if flags.deal is None and flags.adviser is None and _can_be_shortened(rules, policies):
        greeting += f". For a short game, add --ranks {SHORT_RULES.ranks}."
    if not flags.opponent and flags.deal is None and rules.players == 2 and champion_names(rules):
        greeting += "\nFor a hard game, add --opponent master."
    return greeting


def _can_be_shortened(rules: Rules, policies: Sequence[Where]) -> bool:
    """Return whether fewer ranks would make a long game short, and every policy can play that."""
    if rules.deck_size - rules.jokers <= SHORT_RULES.deck_size:
        return False
    if not rules.players <= SHORT_RULES.ranks * rules.suits <= SHORT_RULES.deck_size:
        return False
    others = [name for name in policies if name not in (HUMAN, *SCRIPTED_POLICIES)]
    if not others:
        return True
    all_come_with_us = all(is_name(name, *CHAMPIONS, *MASTERS) for name in others)
    return all_come_with_us and bool(champion_names(replace(rules, ranks=SHORT_RULES.ranks)))


def _print_next_steps(game: LiveGame, policies: Sequence[Where], flags: argparse.Namespace) -> None:
    """Print the commands that use the record, if one was saved."""
    print()
    if game.record_path is None or not game.is_saved:
        return
    path = game.record_path
    print("Saved. To see it again:", command("krig", "replay", path))
    if not game.is_over:
        window = ["--window"] if flags.window else []
        print("To go on:", command("krig", "play", "--resume", path, *window))
    elif _can_be_reviewed(game.job):
        people = seats_of_people(policies)
        seat = ["--seat", str(people[0])] if people and people[0] != 0 else []
        print("To see the mistakes:", command("krig", "review", path, *seat))


def _can_be_reviewed(job: Job) -> bool:
    """Return whether there was anything to choose, among cards that an adviser knows."""
    return job.rules.slots > 1 and not beyond_deck(job.rules, job.deal or [])
