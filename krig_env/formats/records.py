"""Game records: the rules, the seed and every choice, which replay without the players."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from krig_env.core.checks import MAX_SEED, check_int
from krig_env.core.errors import KrigError, KrigTypeError, KrigValueError
from krig_env.core.files import Where, read_versioned, write_json
from krig_env.core.pickups import BY_CHANCE
from krig_env.core.rules import Piles, check_deal, rules_from
from krig_env.engine import Games, Seating, Stepper

FORMAT_VERSION = 2  # adds jokers, the stack pickups, and null for a card that is left to chance
KEYS = ("rules", "seed", "game", "deal", "shuffle", "layers", "slots", "final")
PICKUPS_OF_1 = {*BY_CHANCE, "winner_first", "loser_first", "newest_first", "seat", "high_first"}
MAX_LAYERS = 1_000_000
MAX_BYTES = 20_000_000
_DIGITS = bytes.maketrans(bytes(range(10)), b"0123456789")


class Recorder:
    """Follows game 0 of `games` from its deal. Call `add_layer` after each step.

    `deal` is for a game that was not dealt as `games` deals by itself.
    """

    def __init__(self, games: Games, deal: Piles | None = None) -> None:
        self.games, self.slots = games, bytearray()
        self.who: dict[str, Any] = {}  # `players` and `sources`, to go on if it is left half-way
        rules, deal = asdict(games.rules), deal or games.deal
        # A game that format 1 can hold is written in it, so that every release reads it.
        partial = any(None in pile for pile in deal or ())
        newer = partial or rules["jokers"] or rules["pickup"] not in PICKUPS_OF_1
        self.opening = {
            "format_version": FORMAT_VERSION if newer else 1,
            "rules": {name: rules[name] for name in rules if newer or name != "jokers"},
            "seed": int(games.read("seed", 0)),
            "game": int(games.read("number", 0)),
            "deal": deal,
            "shuffle": games.shuffle,
        }

    @property
    def layers(self) -> int:
        return len(self.slots) // self.games.rules.players

    def add_layer(self) -> None:
        """Note the layer that was just laid, unless it is noted already."""
        if self.layers < self.games.read("layers", 0):
            self.slots += self.games.read("slot", 0)[: self.games.rules.players].tobytes()

    def record(self) -> dict[str, Any]:
        """The game so far."""
        self.add_layer()  # Ctrl-C may have come between a step and its note
        check_length(self.layers)
        rules, digits = self.games.rules, self.slots.translate(_DIGITS).decode()
        seats = range(rules.players if rules.variant == "choose" else 0)
        slots, final = [digits[seat :: rules.players] for seat in seats], _position(self.games)
        record = self.opening | {"layers": self.layers, "slots": slots, "final": final}
        return record | (self.who if final["end"] is None else {})

    def save(self, path: Where, trusted: bool = False) -> None:
        """It replays the game first, unless that is `trusted` to have had nothing but steps."""
        record = self.record()
        if not trusted and not _holds(record):
            raise KrigValueError("this game cannot be recorded: resample() has changed its cards")
        write_json(path, record)


def check_length(layers: int) -> None:
    if layers > MAX_LAYERS:
        raise KrigValueError(f"a record holds at most {MAX_LAYERS:,} layers; lower max_rounds")


def load_record(path: Where, most_layers: int = MAX_LAYERS) -> dict[str, Any]:
    """Read a record, and make sure that it replays to the position that it states."""
    record = read_versioned(path, "game record", FORMAT_VERSION, MAX_BYTES)
    if missing := [key for key in KEYS if key not in record]:
        raise KrigValueError(f"{path} is damaged, or is no game record: it lacks {missing[0]!r}")
    if type(record["layers"]) is int and most_layers < record["layers"] <= MAX_LAYERS:
        raise KrigValueError(
            f"{path} has {record['layers']:,} layers: the limit is {most_layers:,}"
        )
    try:
        if not _holds(record):
            raise KrigValueError("its moves do not lead to its final position")
    except KrigError as error:
        raise KrigValueError(f"{path} is damaged: {error}") from None
    return record


def replay(record: dict[str, Any], remember: bool = False) -> Iterator[Games]:
    """Yield the recorded game at its deal and after each layer. It is the same object each time.

    With `remember` it keeps all that a search or an env may need: every note, and the cards' worth.
    """
    if not isinstance(record["rules"], dict) or not isinstance(record["shuffle"], bool):
        raise KrigTypeError("rules must be an object, and shuffle true or false")
    rules, layers = (
        rules_from(record["rules"]),
        check_int("layers", record["layers"], 0, MAX_LAYERS),
    )
    deal = None if record["deal"] is None else check_deal(rules, record["deal"])
    digits, seats = set(map(str, range(rules.slots))), rules.players * (rules.variant == "choose")
    slots = record["slots"]
    if not (
        isinstance(slots, list)
        and len(slots) == seats
        and all(isinstance(one, str) and len(one) == layers and set(one) <= digits for one in slots)
    ):
        raise KrigValueError(
            f"slots must be {seats} strings of {layers} digits below {rules.slots}"
        )
    names = record.get("players", [""] * rules.players)
    if not isinstance(names, list) or [*map(type, names)] != [str] * rules.players:
        raise KrigValueError(f"players must be a list of {rules.players} names")
    games = Games(rules, deal=deal, shuffle=record["shuffle"], gamma=1.0 if remember else None)
    if remember:
        games.remember(spectator=True)
    seating = Seating(games)
    seed, number = (check_int(name, record[name], 0, MAX_SEED) for name in ("seed", "game"))
    games.start(seed, number)
    for layer, _ in enumerate(Stepper(seating).run_to_end()):
        yield games
        if layer == layers:
            return
        for seat, chosen in enumerate(slots):
            seating.set_slot(seat, int(chosen[layer]))
    raise KrigValueError(f"its game is over after {layer} of its {layers} layers")


def _holds(record: dict[str, Any]) -> bool:
    for games in replay(record):  # noqa: B007
        pass
    return _position(games) == record["final"]


def _position(games: Games) -> dict[str, Any]:
    scene = games.scene()
    return {"end": scene.end, "rounds": scene.rounds, "wars": scene.wars, "piles": games.piles()}
