"""One choice in a game, and the test of whether it was a mistake."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np

from krig_env.policies.advice.advice import Advice
from krig_env.view.wording import percent

FALSE_ALARM_RATE = 0.05  # the chance that noise alone puts any mistake into a whole review
SMALLEST_MISTAKE = 0.01  # of expected score; less would not show in whole percent

Doubt = Literal["small", "noise", "critic"]


@dataclass(frozen=True)
class Move:
    """One choice of a seat, with what the adviser makes of it.

    Its slots are the record's, and `env_at(record, move.layer)` is its position.

    Attributes:
        round: The round in which the card was laid, counted from 1.
        layer: How many layers were laid before it.
        hand: The cards that the seat held, by slot.
        slot: The slot that it laid.
        chances: The probability that the adviser lays each slot; 0 for an empty one.
        values: The expected score after each slot, from 0 to 1; NaN for an empty one.
        better: The slot with the highest value, or `slot` itself if that holds the same card.
        loss: The value of `better` less the value of `slot`. It is never negative.
        error: The standard error of the loss.
        is_mistake: Whether the loss is beyond doubt, as `judge` decides.
        doubt: Why a loss is no mistake: it is "small", it is within its "noise", or a "critic"
            finds it in its own adviser's card. None for a mistake, and where nothing was lost.
    """

    round: int
    layer: int
    hand: tuple[int, ...]
    slot: int
    chances: tuple[float, ...]
    values: tuple[float, ...]
    better: int
    loss: float
    error: float
    is_mistake: bool
    doubt: Doubt | None

    @property
    def advised(self) -> int:
        """The slot that the adviser lays most often."""
        return int(np.argmax(self.chances))

    @property
    def points(self) -> int:
        """The loss as a review shows it: the difference of the two values in whole percent."""
        return percent(self.values[self.better]) - percent(self.values[self.slot])


def noise_limit(comparisons: int) -> float:
    """Return how many standard errors a loss must exceed to count as a mistake.

    A review compares hundreds of pairs of cards, and by chance alone some would differ by two
    standard errors. So the limit grows with their number, by Bonferroni's correction.

    Args:
        comparisons: How many cards in all were held and not laid, at the review's choices.

    Returns:
        The limit: 2.9 for 30 comparisons, and 3.7 for 400.
    """
    return NormalDist().inv_cdf(1 - FALSE_ALARM_RATE / max(1, comparisons))


def judge(
    advice: Advice, slot: int, *, round_number: int, layer: int, limit: float, played_out: bool
) -> Move:
    """Compare the card that was laid with the best one in the hand.

    It was a mistake if it lost at least one point in a hundred, and more than `limit` standard
    errors. Those errors measure the luck of the worlds, and not a critic's own faults. So a critic
    is not believed against the card that its own adviser lays most often.

    Args:
        advice: For the one hand that the card was laid from.
        slot: The slot that was laid. It holds a card.
        round_number: The round in which it was laid.
        layer: How many layers were laid before it.
        limit: The review's `noise_limit`.
        played_out: Whether the values come from games played to their end, and not from a critic.

    Returns:
        The move.
    """
    hand = tuple(card for card in advice.hand.tolist() if card)
    better = int(np.nanargmax(advice.values))
    if hand[better] == hand[slot] or advice.values[better] == advice.values[slot]:
        better = slot
    loss = float(advice.values[better] - advice.values[slot])
    error = float(advice.difference_errors[better, slot])
    is_advised = hand[slot] == hand[int(np.argmax(advice.chances))]
    doubt = _doubt(loss, noise=limit * error, is_believed=played_out or not is_advised)
    return Move(
        round=round_number,
        layer=layer,
        hand=hand,
        slot=slot,
        chances=tuple(advice.chances.tolist()),
        values=tuple(advice.values.tolist()),
        better=better,
        loss=loss,
        error=error,
        is_mistake=loss > 0 and doubt is None,
        doubt=doubt,
    )


def _doubt(loss: float, *, noise: float, is_believed: bool) -> Doubt | None:
    """Return the first reason why a loss is no mistake, if there is a loss and such a reason."""
    if loss == 0:
        return None
    if loss < SMALLEST_MISTAKE:
        return "small"
    if loss <= noise:
        return "noise"
    if not is_believed:
        return "critic"
    return None


def mistakes_among(moves: list[Move]) -> list[Move]:
    """Return the moves that are mistakes, the costliest first."""
    mistakes = [move for move in moves if move.is_mistake]
    return sorted(mistakes, key=lambda move: (move.points, move.loss), reverse=True)
