"""Game records: the rules, the seed and every choice, which replay without the players."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, NotRequired, TypedDict

import msgspec
import numpy as np

from krig_env.core.checks import MAX_SEED, check_int
from krig_env.core.errors import KrigError, KrigValueError
from krig_env.core.files import Where, read_versioned, write_json
from krig_env.core.rules import Piles, Rules, check_deal, rules_from
from krig_env.engine import Games, Ints

FORMAT_VERSION = 2  # format 1 had no jokers, no stack pickups, and no cards left to chance
MAX_LAYERS = 1_000_000
MAX_BYTES = 20_000_000

Source = Annotated[list[str], msgspec.Meta(min_length=2, max_length=2)]
"""Where a player came from: the full path of its file, and a digest of its weights."""


class Final(TypedDict):
    """The position after a record's last layer. `end` is None if the game could go on."""

    end: str | None
    rounds: int
    wars: int
    piles: list[list[int]]


class Players(TypedDict):
    """Each seat's policy as it was named, and its source if it came from a file."""

    players: list[str]
    sources: list[Source | None]


class Record(TypedDict):
    """A record, with the keys of its file. docs/play.md explains them."""

    format_version: int
    rules: dict[str, int | str]
    seed: int
    game: int
    deal: Piles | None
    shuffle: bool
    layers: int
    slots: list[str]
    final: Final
    players: NotRequired[list[str]]
    sources: NotRequired[list[Source | None]]


def record_of(games: Games, row: int = 0, players: Players | None = None) -> Record:
    """Make the record of a game so far.

    Args:
        games: A batch that logs its slots.
        row: Which of its games.
        players: Who plays. It is kept if the game has not ended, so that they can go on.

    Returns:
        The record.

    Raises:
        KrigValueError: If the game is too long, or its deal and slots no longer give it.
    """
    layers = int(games.read("layers", row))
    check_length(layers)
    if not games.history.is_logged(row):
        raise KrigValueError("this game cannot be recorded: resample() has changed its cards")

    slots = []
    if games.rules.variant == "choose":
        digits = games.history.slots_laid(row).astype(np.uint8) + ord("0")
        slots = [of_seat.tobytes().decode() for of_seat in digits.T]
    origin = games.history.origin(row)
    record = Record(
        format_version=FORMAT_VERSION,
        rules=asdict(games.rules),
        seed=origin.seed,
        game=origin.number,
        deal=origin.deal,
        shuffle=origin.shuffle,
        layers=layers,
        slots=slots,
        final=_final_of(games, row),
    )
    if players is not None and record["final"]["end"] is None:
        record["players"] = players["players"]
        record["sources"] = players["sources"]
    return record


def save_record(path: Where, record: Record) -> None:
    """Write a record as JSON, replacing any old file whole."""
    write_json(path, dict(record))


def load_record(path: Where, most_layers: int = MAX_LAYERS) -> Record:
    """Read a record of any format, and make sure that it replays to the position that it states.

    Args:
        path: The file.
        most_layers: A lower limit on its length than the format's own.

    Returns:
        The record.

    Raises:
        KrigValueError: If the file is damaged, too long, or of a newer format.
    """
    content = read_versioned(path, "game record", FORMAT_VERSION, MAX_BYTES)
    try:
        record = msgspec.convert(content, Record)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise KrigValueError(f"{path} is damaged, or is no game record: {error}") from None
    if most_layers < record["layers"] <= MAX_LAYERS:
        raise KrigValueError(
            f"{path} has {record['layers']:,} layers: the limit is {most_layers:,}"
        )
    try:
        _check_fields(record)
        _check_course(record)
    except KrigError as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None
    return record


def check_length(layers: int) -> None:
    """Refuse a game that is too long for a record."""
    if layers > MAX_LAYERS:
        raise KrigValueError(f"a record holds at most {MAX_LAYERS:,} layers; lower max_rounds")


def rules_of(record: Record) -> Rules:
    """Return a record's rules."""
    return rules_from(record["rules"])


def slots_of(record: Record) -> Ints:
    """Return the slots that were laid, in the shape (layers, seats). In classic they are all 0."""
    slots = np.zeros((record["layers"], rules_of(record).players), np.int8)
    for seat, digits in enumerate(record["slots"]):
        slots[:, seat] = np.frombuffer(digits.encode(), np.uint8) - ord("0")
    return slots


def replay(record: Record) -> Iterator[Games]:
    """Yield the recorded game at its deal and after each layer. It is the same batch each time."""
    games = _dealt(record)
    yield games
    for layer in slots_of(record):
        games.lay_slots(layer[np.newaxis])
        yield games


def replay_to_end(record: Record) -> Games:
    """Return a new batch that holds the recorded game after its last layer."""
    games = _dealt(record)
    games.lay_slots(slots_of(record))
    return games


def _dealt(record: Record) -> Games:
    games = Games(rules_of(record), deal=record["deal"], shuffle=record["shuffle"])
    games.start(record["seed"], record["game"])
    return games


def _final_of(games: Games, row: int) -> Final:
    scene = games.scene(row)
    return Final(end=scene.end, rounds=scene.rounds, wars=scene.wars, piles=games.piles(row))


def _check_fields(record: Record) -> None:
    """Check what the fields' types leave open. The engine itself checks nothing."""
    rules = rules_of(record)
    check_int("seed", record["seed"], 0, MAX_SEED)
    check_int("game", record["game"], 0, MAX_SEED)
    layers = check_int("layers", record["layers"], 0, MAX_LAYERS)
    if record["deal"] is not None:
        check_deal(rules, record["deal"])

    seats = rules.players if rules.variant == "choose" else 0
    allowed = {str(slot) for slot in range(rules.slots)}
    fits = [len(digits) == layers and set(digits) <= allowed for digits in record["slots"]]
    if len(fits) != seats or not all(fits):
        raise KrigValueError(
            f"slots must be {seats} strings of {layers} digits below {rules.slots}"
        )

    for key, entries in (("players", record.get("players")), ("sources", record.get("sources"))):
        if entries is not None and len(entries) != rules.players:
            raise KrigValueError(f"{key} must have an entry for each of {rules.players} seats")


def _check_course(record: Record) -> None:
    games = replay_to_end(record)
    laid = games.read("layers", 0)
    if laid < record["layers"]:
        raise KrigValueError(f"its game is over after {laid} of its {record['layers']} layers")
    if _final_of(games, 0) != record["final"]:
        raise KrigValueError("its moves do not lead to its final position")
