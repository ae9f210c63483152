"""What a contest's caller and its referees tell each other."""

from dataclasses import dataclass, field

from krig_env.apps.contests.clock import TimeLimit
from krig_env.apps.contests.programs import Program
from krig_env.core.rules import Rules
from krig_env.evaluation.match import Played
from krig_env.formats.records import Record


@dataclass(frozen=True)
class Settings:
    """What holds for all matches of a contest.

    Attributes:
        rules: The rules.
        games: The number of games for each pair.
        seed: The tournament's seed.
        limit: What an entrant may use in a match.
        keeps_games: Whether verdicts carry the records of a few games.
        keeps_output: Whether verdicts carry what the entrants printed.
        preloads_torch: Whether the fork server imports PyTorch, once for all entries.
    """

    rules: Rules
    games: int
    seed: int
    limit: TimeLimit
    keeps_games: bool
    keeps_output: bool
    preloads_torch: bool = False


@dataclass(frozen=True)
class Task:
    """A match between two entrants, or one entrant that is only loaded, to see that it can be.

    Attributes:
        programs: Each entrant by its name, as from `programs_for`. The first takes each seat in
            turn, and the second plays all the other seats.
    """

    programs: dict[str, Program | str]


@dataclass(frozen=True)
class KeptGame:
    """A game of a match.

    Attributes:
        seats: The name of the entrant in each seat.
        deal: The number of its deal, from 0.
        record: Its record, as `krig review` reads it.
    """

    seats: list[str]
    deal: int
    record: Record


@dataclass(frozen=True)
class Verdict:
    """What came of a task.

    Attributes:
        played: The match, if it was played to the end.
        failures: What an entrant did wrong, in one line, by its name.
        sees_all: The entrants that ask to be shown the hidden cards.
        games: A few of the match's games, if the settings ask for them.
        printed: What each entrant printed, by its name, if the settings ask for it.
        policy_names: The name that each entry's policy has in its file, or "" if it is in none.
        own_rules: The rules that an entry is made for, if it has any.
        has_torch: Whether an entry has imported PyTorch.
    """

    played: Played | None = None
    failures: dict[str, str] = field(default_factory=dict)
    sees_all: list[str] = field(default_factory=list)
    games: list[KeptGame] = field(default_factory=list)
    printed: dict[str, str] = field(default_factory=dict)
    policy_names: dict[str, str] = field(default_factory=dict)
    own_rules: dict[str, Rules] = field(default_factory=dict)
    has_torch: bool = False
