"""Checks against figures that others have published. docs/verification.md cites each in full.

Each check takes a seed and yields claims.
"""

import math
from collections.abc import Iterator

import numpy as np

from krig_env.analysis.simulation.simulate import simulate
from krig_env.analysis.verification.claims import GAMES, Claim, Z, mean_rounds, share, within
from krig_env.core.rules import Rules
from krig_env.engine import CYCLE, play_orders

ENDLESS_DEALS = {  # of 2 to 8 different cards
    ("winner_first", "OEIS A400411"): (0, 0, 0, 30, 0, 2304, 0),
    ("loser_first", "OEIS A400868"): (0, 2, 0, 64, 72, 3363, 0),
}


def default_length(seed: int) -> Iterator[Claim]:
    """Check the mean length of the default game, which the source gives as 440 to 445 rounds."""
    sample = simulate(Rules(), games=2 * GAMES, seed=seed)
    claim = "mean rounds, default rules"
    yield mean_rounds(claim, "tgvoskuilen", expected=442.5, sample=sample, rounding=2.5)


def distribution_of_lengths(seed: int) -> Iterator[Claim]:
    """Check the mean, the spread and three percentiles of the length with a fixed pickup."""
    source = "ZeeGabByte"
    source_games = 200_000_000
    sample = simulate(Rules(pickup="loser_first"), games=2 * GAMES, seed=seed)
    yield mean_rounds(
        "mean rounds, loser_first",
        source,
        expected=277.461,
        sample=sample,
        source_games=source_games,
        rounding=0.0005,
    )

    lengths = np.repeat(np.arange(len(sample.lengths)), sample.lengths)
    margin = Z * math.sqrt(1 / len(lengths) + 1 / source_games)  # for a variable whose sd is 1
    squares = (lengths - lengths.mean()) ** 2
    yield within(
        "  standard deviation",
        source,
        expected=212.33,
        measured=lengths.std(),
        tolerance=margin * squares.std() / (2 * lengths.std()) + 0.005,
    )

    for level, expected in ((0.5, 214), (0.95, 700), (0.99, 1040)):
        reach = margin * math.sqrt(level * (1 - level))
        levels = [level - reach, level, level + reach]
        low, measured, high = np.quantile(lengths, levels, method="inverted_cdf")
        yield within(
            f"  {100 * level:.0f}th percentile",
            source,
            expected=expected,
            measured=measured,
            tolerance=max(measured - low, high - measured),
        )


def three_cards_down(seed: int) -> Iterator[Claim]:
    """Check the mean length under two house rules, in wars with three cards face down."""
    yield mean_rounds(
        "mean rounds, 3 down, last_card",
        "kevinabrandon",
        expected=270.62,
        sample=simulate(Rules(face_down=3, short="last_card"), games=2 * GAMES, seed=seed),
        source_games=1_000_000,
    )
    yield mean_rounds(
        "mean rounds, 3 down, winner_stack",
        "zaporter",
        expected=178.0,
        sample=simulate(Rules(face_down=3, pickup="winner_stack"), games=2 * GAMES, seed=seed),
        source_games=10_000,
    )


def side_pile(seed: int) -> Iterator[Claim]:
    """Check the mean length where won cards wait in a side pile.

    The source reports two samples of 100,000 games. It does not count a last round whose war cannot
    be finished, so we leave those out too.
    """
    sample = simulate(Rules(face_down=3, pickup="side_pile"), games=2 * GAMES, seed=seed)
    yield mean_rounds(
        "mean finished rounds, 3 down, side_pile",
        "sambecker",
        expected=(233.32 + 232.75) / 2,
        sample=sample,
        source_games=200_000,
        rounding=0.005,
        less=sample.ran_out / sample.games,
    )


def four_aces(seed: int) -> Iterator[Claim]:
    """Check how often the four aces beat the other 48 cards."""
    deck = Rules().deck
    deal = [deck[48:], deck[:48]]
    for down, expected in ((1, 0.809), (2, 0.717), (3, 0.655)):
        sample = simulate(Rules(face_down=down), games=GAMES, seed=seed, deal=deal, shuffle=True)
        claim = f"four aces beat the rest, {down} down"
        yield share(claim, "hectorpefo", expected=expected, count=sample.wins[0], rounding=0.0005)


def endless_deals(seed: int) -> Iterator[Claim]:
    """Count exactly how many orders of a few different cards never end. It needs no seed."""
    for (pickup, source), counts in ENDLESS_DEALS.items():
        for size, expected in enumerate(counts, start=2):
            cards = range(1, size + 1)
            half = (size + 1) // 2
            outcomes = play_orders(Rules(pickup=pickup), [cards[:half], cards[half:]])
            yield within(
                f"endless deals of {size} cards, {pickup}",
                source,
                expected=expected,
                measured=np.sum(outcomes["end"] == CYCLE),
                tolerance=0,
            )
