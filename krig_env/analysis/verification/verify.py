"""The checks that `krig verify` runs, in the order of its table."""

from collections.abc import Callable, Iterator

from krig_env.analysis.verification import consistency, published, randomness
from krig_env.analysis.verification.claims import Claim

# Each takes a seed, and yields its claims.
CHECKS: list[Callable[[int], Iterator[Claim]]] = [
    published.default_length,
    published.distribution_of_lengths,
    published.three_cards_down,
    published.side_pile,
    published.four_aces,
    published.endless_deals,
    consistency.simulator_and_solver,
    consistency.perfect_play,
    consistency.single_env,
    consistency.vector_env,
    randomness.fair_seats,
    randomness.uniform_shuffles,
]
