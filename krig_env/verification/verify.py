"""The claims that `krig verify` checks. Each check takes a seed and yields rows.

A sampled row passes within Z standard errors, plus the precision of its source. A right engine
fails such a row once in 147,000 runs, so under 147 rows keep false alarms below 1 run in 1,000.
"""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import gymnasium
import numpy as np
from scipy import stats

from krig_env.core.rules import Piles, Rules, rules_from
from krig_env.engine import CYCLE, Games, Ints, Seating, Stepper, play_orders
from krig_env.interactive.play import play
from krig_env.policies.contract import Policy
from krig_env.simulation.simulate import simulate
from krig_env.simulation.summary import Summary
from krig_env.solvers.equilibrium import equilibrium, exploitability
from krig_env.solvers.solve import solve

Z = 4.5
GAMES = 200_000
OEIS = {  # endless deals of 2 to 8 different cards
    ("winner_first", "OEIS A400411"): (0, 0, 0, 30, 0, 2304, 0),
    ("loser_first", "OEIS A400868"): (0, 2, 0, 64, 72, 3363, 0),
}


@dataclass(frozen=True)
class Row:
    claim: str
    source: str
    expected: float
    measured: float
    tolerance: float
    ok: bool


def _row(claim: str, source: str, expected: float, measured: float, tolerance: float) -> Row:
    ok = bool(abs(measured - expected) <= tolerance)
    return Row(claim, source, float(expected), float(measured), float(tolerance), ok)


def _share(claim: str, source: str, expected: float, count: int, of: int, slack: float = 0) -> Row:
    error = math.sqrt(expected * (1 - expected) / of)
    return _row(claim, source, expected, count / max(of, 1), Z * error + slack)


def _length(claim: str, source: str, expected: float, sample: Summary, slack: float = 0) -> Row:
    error = (sample.sd_rounds or 0) / math.sqrt(max(1, sum(sample.lengths)))
    return _row(claim, source, expected, sample.mean_rounds or 0, Z * error + slack)


def _even(claim: str, counts: Ints, freedom: int, scale: float = 1) -> Row:
    """Pearson's chi-squared, for counts that should all be equal."""
    measured = scale * ((counts - counts.mean()) ** 2).sum() / counts.mean()
    most = stats.chi2.isf(stats.norm.sf(Z), freedom)
    return _row(f"{claim} (chi-squared)", "rules", freedom, measured, most - freedom)


def published_lengths(seed: int) -> Iterator[Row]:
    sample = simulate(Rules(), games=2 * GAMES, seed=seed)
    yield _length("mean rounds, default rules", "tgvoskuilen", 442.5, sample, slack=2.5)

    sample, source = simulate(Rules(pickup="loser_first"), games=2 * GAMES, seed=seed), "ZeeGabByte"
    lengths = np.repeat(np.arange(len(sample.lengths)), sample.lengths)
    both = math.sqrt(1 / len(lengths) + 1 / 200e6)  # the source is a sample too
    error = Z * both * lengths.std() + 0.0005
    yield _row("mean rounds, loser_first", source, 277.461, lengths.mean(), error)
    error = Z * both * ((lengths - lengths.mean()) ** 2).std() / (2 * lengths.std()) + 0.005
    yield _row("  standard deviation", source, 212.33, lengths.std(), error)
    for share, expected in ((0.5, 214), (0.95, 700), (0.99, 1040)):
        error = Z * both * math.sqrt(share * (1 - share))
        shares = share - error, share, share + error
        low, measured, high = np.quantile(lengths, shares, method="inverted_cdf")
        reach = max(measured - low, high - measured)
        yield _row(f"  {100 * share:.0f}th percentile", source, expected, measured, reach)


def three_cards_down(seed: int) -> Iterator[Row]:
    """Each source is a sample too, of so many games."""
    for rule, source, expected, games in (
        ({"short": "last_card"}, "kevinabrandon", 270.62, 1_000_000),
        ({"pickup": "winner_stack"}, "zaporter", 178.0, 10_000),
    ):
        sample = simulate(rules_from({"face_down": 3} | rule), games=2 * GAMES, seed=seed)
        error = Z * (sample.sd_rounds or 0) * math.sqrt(1 / sample.games + 1 / games)
        claim = f"mean rounds, 3 down, {next(iter(rule.values()))}"
        yield _row(claim, source, expected, sample.mean_rounds or 0, error)


def four_aces(seed: int) -> Iterator[Row]:
    deal = [Rules().deck[48:], Rules().deck[:48]]
    for down, expected in ((1, 0.809), (2, 0.717), (3, 0.655)):
        sample = simulate(Rules(face_down=down), games=GAMES, seed=seed, deal=deal, shuffle=True)
        claim = f"four aces beat the rest, {down} down"
        yield _share(claim, "hectorpefo", expected, sample.wins[0], GAMES, slack=0.0005)


def endless_deals(_: int) -> Iterator[Row]:
    for (pickup, source), counts in OEIS.items():
        for size, expected in enumerate(counts, 2):
            cards, half = range(1, size + 1), (size + 1) // 2
            outcomes = play_orders(Rules(pickup=pickup), [cards[:half], cards[half:]])
            endless = (outcomes["end"] == CYCLE).sum()
            yield _row(f"endless deals of {size} cards, {pickup}", source, expected, endless, 0)


def simulator_and_solver(seed: int) -> Iterator[Row]:
    for players, ranks, suits in ((2, 4, 2), (3, 3, 3), (4, 4, 2)):
        for war in ("all", "tied"):
            rules = Rules(players=players, ranks=ranks, suits=suits, war=war)
            exact, sample = solve(rules), simulate(rules, games=GAMES, seed=seed)
            claim = f"{players} seats, {ranks}x{suits} cards, war={war}: "
            yield _share(claim + "seat 0 wins", "solver", exact.wins[0], sample.wins[0], GAMES)
            yield _share(claim + "draws", "solver", exact.draws, sample.draws, GAMES)
            yield _length(claim + "rounds", "solver", exact.mean_rounds or 0, sample)


def perfect_play(_: int) -> Iterator[Row]:
    """The figures are from a second solver of ours, and have seven decimals."""
    rules, source = Rules(ranks=3, suits=2, variant="choose"), "our own"
    perfect = equilibrium(rules)
    yield _row("3x2 cards, open: value of perfect play", source, 0, perfect.value, 1e-7)
    policies: dict[str, Policy] = {
        "that play": perfect.policy,
        "random": "random",
        "striker": "striker",
    }
    for (name, policy), expected in zip(policies.items(), (0, 0.3655498, 0.6), strict=True):
        measured = exploitability(rules, policy)
        yield _row(f"  exploitability of {name}", source, expected, measured, 1e-7)


def environments(seed: int) -> Iterator[Row]:
    env, games, differ = gymnasium.make("Krig-v0"), 200, 0
    for one in range(seed, seed + games):
        info, result = env.reset(seed=one)[1], play(Rules(), seed=one)
        while "end" not in info:
            info = env.step(0)[4]
        end = "lost" if result.winner == 1 else result.end
        differ += (info["end"], info["rounds"], info["wars"]) != (end, result.rounds, result.wars)
    yield _row(f"games of {games} where Krig-v0 and play differ", "play", 0, differ, 0)

    # Each env's first game only: taking all that end in some time would favour short ones.
    size = 8192
    envs, results, waiting = gymnasium.make_vec("Krig-v0", size), [], np.ones(size, bool)
    envs.reset(seed=seed + 1)
    while waiting.any():
        _, rewards, terminated, truncated, infos = envs.step(np.zeros(size, np.int64))
        ended = waiting & terminated
        results.append([rewards[ended] > 0, infos["rounds"][ended], infos["wars"][ended]])
        waiting &= ~(terminated | truncated)
    sample = simulate(Rules(), games=GAMES, seed=seed)
    figures = {"seat 0 wins": sample.wins[0] / GAMES, "rounds": sample.mean_rounds}
    figures["wars"] = sample.mean_wars
    for (name, expected), values in zip(figures.items(), np.hstack(results), strict=True):
        error = values.std() * math.sqrt(1 / len(values) + 1 / GAMES)
        yield _row(f"vector env: {name}", "simulator", expected or 0, values.mean(), Z * error)


def fair_seats(seed: int) -> Iterator[Row]:
    for players, games in ((2, GAMES), (3, GAMES // 5), (4, GAMES // 5)):
        wins = np.array(simulate(Rules(players=players), games=games, seed=seed).wins)
        yield _even(f"{players} seats win equally often", wins, players - 1)


def uniform_chance(seed: int) -> Iterator[Row]:
    size = 36_000

    def piles(rules: Rules, deal: Piles | None, layers: int) -> list[tuple[int, ...]]:
        games = Games(rules, size, deal=deal)
        games.start(seed, np.arange(size))
        next(islice(Stepper(Seating(games)).run_to_end(), layers, None))
        return [(*one, *other) for one, other in map(games.piles, range(size))]

    def orders(claim: str, possible: int, seen: list[tuple[int, ...]]) -> Row:
        counts = [*Counter(seen).values()]
        return _even(claim, np.array(counts + [0] * (possible - len(counts))), possible - 1)

    places = np.array(piles(Rules(), None, 0)).T
    counts = np.array([np.bincount(place, minlength=15)[2:] for place in places])
    # A deal fixes each rank's total, which makes the sum 52/51 times a chi-squared variable.
    yield _even("uniform deal: each rank in each place", counts, 51 * 12, scale=51 / 52)
    yield orders("uniform deal: all orders of 4 cards", 24, piles(Rules(ranks=4, suits=1), None, 0))
    yield orders("uniform pickup of 2 cards", 2, piles(Rules(), [[3], [2]], 1))
    yield orders("uniform pickup of 6 cards", 360, piles(Rules(), [[9, 2, 14], [9, 3, 5]], 3))


CHECKS = (
    published_lengths,
    three_cards_down,
    four_aces,
    endless_deals,
    simulator_and_solver,
    perfect_play,
    environments,
    fair_seats,
    uniform_chance,
)
