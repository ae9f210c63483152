"""Is the advice true? Compare the values of positions with the scores that follow them.

In each setting the adviser's network, or counter, plays every seat. Each game is stopped at a
random choice, which is valued. The real game, with its real hidden cards, is then played on from
there with new random numbers. The positions are sorted by value into five groups of equal size.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from krig_env import Rules
from krig_env.cli import Parser, guarded, number, print_table
from krig_env.core.rules import Piles
from krig_env.engine import CAP, PLAYING, Games
from krig_env.policies.advice.adviser import Adviser
from krig_env.policies.advice.waves import MOST_WORLDS
from krig_env.policies.names import champion_names
from krig_env.policies.players import players_for
from krig_env.policies.search.playouts import renumber_layers, scores_of
from krig_env.policies.seating import Seating

GROUPS = 5
FEWEST_GAMES = 50
SEAT = 0  # the seat that is advised
CHOOSE = Rules(variant="choose")


class Setting(NamedTuple):
    """Games to check the advice in.

    Attributes:
        rules: Their rules.
        games: How many are dealt. Those that do not end before they are stopped give a position.
        wait: The mean number of the seat's choices before a game is stopped.
        endings: How often each position is played to the end.
        deal: Their deal, if it is not the whole deck.
        worlds: The most that the adviser may use. Fewer make its values noisier, and so less true.
    """

    rules: Rules
    games: int
    wait: int
    endings: int
    deal: Piles | None = None
    worlds: int = MOST_WORLDS


ORDERED_PICKUP = replace(CHOOSE, ranks=8, pickup="winner_first", max_rounds=300)
LONG_WARS = replace(CHOOSE, face_down=3, refill="each", jokers=2)
SETTINGS = {
    "two seats": Setting(CHOOSE, games=2500, wait=200, endings=3),
    "three seats": Setting(replace(CHOOSE, players=3), games=3000, wait=100, endings=3),
    "four seats": Setting(replace(CHOOSE, players=4), games=3000, wait=70, endings=3),
    "short game": Setting(replace(CHOOSE, ranks=6), games=4000, wait=20, endings=4),
    "short deal": Setting(CHOOSE, 2000, wait=6, endings=16, deal=[[None] * 5] * 2, worlds=128),
    "low cap": Setting(replace(CHOOSE, max_rounds=60), 600, wait=20, endings=16, worlds=64),
    "ordered pickup": Setting(ORDERED_PICKUP, games=1200, wait=40, endings=16, worlds=64),
    "long wars": Setting(LONG_WARS, games=1000, wait=60, endings=16, worlds=64),
}


class Group(NamedTuple):
    """A fifth of the positions.

    Attributes:
        size: How many they are.
        value: Their mean value.
        score: The mean score that followed them.
        error: The standard error of the difference. Each position is from a game of its own.
    """

    size: int
    value: float
    score: float
    error: float


def self_play(games: Games) -> Iterator[None]:
    """Play games to their ends, in the way that the default adviser's values assume."""
    rules = games.rules
    policy = "champion" if champion_names(rules) else "counter"
    seating = Seating(games)
    seating.assign(players_for(policy, rules.players, rules))
    return seating.run_to_end()


def draw_positions(setting: Setting, seed: int) -> Games:
    """Play games, stop each at a random choice of the seat, and return those that were stopped.

    When a game stops must not depend on its future. To pick one choice from each finished game
    would favour the hidden cards with which the seat is soon out.
    """
    games = Games(setting.rules, setting.games, deal=setting.deal, keeps_log=False)
    games.remember(spectator=True)
    games.start(seed, np.arange(setting.games))
    choices_left = np.random.default_rng(seed).geometric(1 / setting.wait, setting.games)
    for _ in self_play(games):
        lays = (games.state["laying"] >> SEAT) & 1 == 1
        has_choice = lays & (games.state["hand"][:, SEAT] > 1) & (games.read("end") == PLAYING)
        choices_left[has_choice] -= 1
        is_out = (games.read("alive") >> SEAT) & 1 == 0
        games.state["end"][is_out | (choices_left == 0)] = CAP  # which stops a game as it stands
    stopped = games.contents(np.flatnonzero(choices_left == 0))
    stopped.state["end"] = PLAYING
    return Games(setting.rules, deal=setting.deal, contents=stopped)


def real_scores(positions: Games, endings: int, seed: int) -> np.ndarray:
    """Return the seat's mean score when each position is played to the end, with its real cards."""
    contents = positions.contents(np.arange(len(positions)).repeat(endings))
    rng = np.random.default_rng([seed, 1])
    for name in ("rng_state", "policy_key"):
        contents.state[name] = rng.integers(1, 2**63, contents.state[name].shape)
    games = Games(positions.rules, deal=positions.deal, contents=contents)
    renumber_layers(games)
    for _ in self_play(games):
        is_out = (games.read("alive") >> SEAT) & 1 == 0
        games.state["end"][is_out] = CAP  # the rest cannot change its score
    return scores_of(games)[:, SEAT].reshape(-1, endings).mean(axis=1)


def values_of(positions: Games, worlds: int) -> np.ndarray:
    """Return what the default adviser expects of each position, if the seat lays as it advises."""
    advice = Adviser(None, positions.rules, worlds)(positions, SEAT)
    return np.nansum(advice.chances * advice.values, axis=1)


def calibration(setting: Setting, seed: int) -> list[Group]:
    """Return the five groups of a setting, from the lowest values to the highest."""
    positions = draw_positions(setting, seed)
    values = values_of(positions, setting.worlds)
    scores = real_scores(positions, setting.endings, seed)
    groups = []
    for rows in np.array_split(values.argsort(kind="stable"), GROUPS):
        error = (scores[rows] - values[rows]).std(ddof=1) / np.sqrt(len(rows))
        groups.append(Group(len(rows), values[rows].mean(), scores[rows].mean(), error))
    return groups


def parse_flags() -> argparse.Namespace:
    """Read the command line."""
    parser = Parser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SETTINGS, help="(default: every setting)")
    parser.add_argument("--games", type=number, help="(default: each setting's own number)")
    parser.add_argument("--seed", type=number, default=1, help="(default: 1)")
    flags = parser.parse_args()
    if flags.games is not None and flags.games < FEWEST_GAMES:
        parser.error(f"--games must be {FEWEST_GAMES} or more")
    return flags


def main() -> None:
    """Print a table for each setting, in points of a hundred."""
    flags = parse_flags()
    for name in flags.only or SETTINGS:
        setting = SETTINGS[name]
        if flags.games is not None:
            setting = setting._replace(games=flags.games)
        groups = calibration(setting, flags.seed)
        positions = sum(group.size for group in groups)
        print_table(
            [
                [f"{name}, {positions:,} positions", *(f"group {i + 1}" for i in range(GROUPS))],
                ["mean value", *(f"{100 * group.value:.1f}" for group in groups)],
                ["mean score", *(f"{100 * group.score:.1f}" for group in groups)],
                ["standard error", *(f"{100 * group.error:.1f}" for group in groups)],
            ]
        )
        print(flush=True)


if __name__ == "__main__":
    sys.exit(guarded("advice.py", main))
