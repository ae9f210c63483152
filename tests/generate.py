"""Generated rules and deals: small decks with many ties, so that wars and shortages are common."""

import itertools

from hypothesis import strategies as st

from krig_env import Rules
from krig_env.core.pickups import BY_CHANCE, PICKUPS
from krig_env.core.rules import REFILLS, SHORTS, VARIANTS, WARS
from krig_env.engine import SCRIPTED_POLICIES

FIXED_PICKUPS = [name for name in PICKUPS if name not in BY_CHANCE]
FORGETFUL = [name for name, script in SCRIPTED_POLICIES.items() if not script.remembers]
seeds = st.integers(0, 2**64 - 1)


@st.composite
def rules(draw, pickups=tuple(PICKUPS), variants=VARIANTS):
    players, ranks = draw(st.sampled_from([2, 2, 2, 3, 3, 4, 5, 8])), draw(st.integers(1, 6))
    fewest = -(-players // ranks)
    return Rules(
        players=players,
        ranks=ranks,
        suits=draw(st.integers(fewest, fewest + 5)),
        face_down=draw(st.sampled_from([0, 1, 1, 2, 3])),
        pickup=draw(st.sampled_from(pickups)),
        short=draw(st.sampled_from(SHORTS)),
        war=draw(st.sampled_from(WARS)),
        variant=draw(st.sampled_from(variants)),
        hand=draw(st.sampled_from([3, 2, 1, 4, 8])),
        refill=draw(st.sampled_from(REFILLS)),
        max_rounds=draw(st.sampled_from([60, 60, 25, 7])),
        jokers=draw(st.sampled_from([0, 0, 0, 2])),
    )


@st.composite
def games(draw, **limits):
    """Rules, and a deal of their deck in piles of any sizes."""
    chosen, rng = draw(rules(**limits)), draw(st.randoms(use_true_random=True))
    cards = rng.sample(chosen.deck, chosen.deck_size)
    cuts = [0, *sorted(rng.sample(range(1, len(cards)), chosen.players - 1)), len(cards)]
    return chosen, [cards[start:end] for start, end in itertools.pairwise(cuts)]
