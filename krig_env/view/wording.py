"""The sentences that tell a game, shared by the terminal, the window and the review's page."""

import math
from collections.abc import Sequence

from krig_env.core.checks import printable
from krig_env.core.rules import Rules
from krig_env.core.scene import Laid, Scene
from krig_env.view.cards import card_name, face

UNFINISHED = "The record stops here, in mid-game."
RUNNING_OUT = {
    "lose": "Whoever runs out of cards in a war is out.",
    "last_card": "A last card is kept to be laid face up.",
    "draw": "If anybody runs out of cards in a war, the game is a draw.",
}


def counted(count: int, noun: str) -> str:
    """Return a number with its noun, such as "1 card" or "1,024 cards"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def percent(share: float) -> int:
    """Return a share from 0 to 1 in whole percent, as tips and reviews show it."""
    return math.floor(100 * share + 0.5)


def seat_names(scene: Scene, names: Sequence[str] | None = None) -> list[str]:
    """Return a name for each seat that is safe to print: the given ones, or "Seat 0" and so on."""
    if names:
        return [printable(name) for name in names]
    return [f"Seat {seat}" for seat in range(len(scene.seats))]


def heading(scene: Scene) -> str:
    """Return the line above a scene: its round, and the wars since the deal."""
    if scene.rounds == 0:
        return "The deal"
    return f"Round {scene.rounds:,}, {counted(scene.wars, 'war')} this game"


def next_side(scene: Scene) -> str:
    """Return how the next card is laid: "face up" or "face down"."""
    return "face down" if scene.next_is_down else "face up"


def news(scene: Scene, names: Sequence[str]) -> str:
    """Return what the last layer led to, in a few words. At the deal it is empty."""
    if scene.end == "draw":
        return "A draw: the war cannot be finished"
    if scene.taker is None:
        return f"War! The next card goes {next_side(scene)}" if scene.table else ""
    if scene.end == "won":
        return f"{names[scene.taker]} won the game"
    taken = f"{names[scene.taker]} took {counted(len(scene.table), 'card')}"
    if scene.end == "cap":
        return f"{taken}; that was the last round"
    return taken


def recap(scene: Scene, names: Sequence[str]) -> str:
    """Return one line with the cards of the last layer and what they led to."""
    cards = []
    for laid in _newest_layer(scene):
        shown = face(scene, laid.card) if laid.face_up else None
        cards.append(f"the {card_name(shown)}" if shown else "a face-down card")
    return f"Before that: {' against '.join(cards)} ({news(scene, names)})"


def is_at_war(before: Scene, after: Scene) -> bool:
    """Return whether the layer between two scenes left a war open: it tied, or lay face down."""
    return before.next_is_down or after.wars > before.wars


def departures(before: Scene, after: Scene, names: Sequence[str]) -> list[str]:
    """Return a sentence for each seat that went out in the layer between two scenes."""
    reason = "ran out of cards in the war" if is_at_war(before, after) else "has no cards left"
    return [
        f"{name} {reason}, and is out."
        for name, earlier, later in zip(names, before.seats, after.seats, strict=True)
        if later.out and not earlier.out
    ]


def ending(scene: Scene, names: Sequence[str], cycle_length: int | None) -> str:
    """Return a sentence that says why there is no layer after this scene."""
    if cycle_length is not None:
        return _endless(cycle_length)
    if scene.end == "won" and scene.taker is not None:
        return f"{names[scene.taker]} won the game."
    if scene.end == "draw":
        return "The game is a draw: the war cannot be finished for want of cards."
    if scene.end == "cap":
        return f"The game is stopped at its limit of {counted(scene.rounds, 'round')}."
    return UNFINISHED


def last_words(scene: Scene, cycle_length: int | None) -> str:
    """Return what a screen adds under a game's last scene, if its `news` leaves something out."""
    if cycle_length is not None:
        return _endless(cycle_length)
    if scene.end is None:
        return UNFINISHED
    if scene.end == "won" and not _has_highest_card(scene):
        return "The loser ran out of cards in a war."
    return ""


def _has_highest_card(scene: Scene) -> bool:
    """Return whether the newest layer on the table lies face up, with one card above the rest."""
    newest = _newest_layer(scene)
    cards = [laid.card for laid in newest if laid.face_up and laid.card is not None]
    return bool(cards) and cards.count(max(cards)) == 1


def _newest_layer(scene: Scene) -> list[Laid]:
    newest = max((laid.layer for laid in scene.table), default=0)
    return [laid for laid in scene.table if laid.layer == newest]


def _endless(cycle_length: int) -> str:
    """Return the sentence for a game that has come into a cycle."""
    return f"Endless: these piles come back every {counted(cycle_length, 'round')}."


def help_paragraphs(rules: Rules) -> list[str]:
    """Return what the key `?` shows: the rules of this game, and the keys."""
    paragraphs = [_about_a_round(rules), about_a_war(rules)]
    if rules.slots > 1:
        paragraphs.append(_about_a_hand(rules))
        keys = "the number under a card lays it (the first is 1), t gives a tip"
    else:
        keys = "Enter goes on"
    paragraphs.append(f"Keys: {keys}, a plays out the rest, q quits, and ? shows this.")
    return paragraphs


def _about_a_round(rules: Rules) -> str:
    if rules.pickup == "side_pile":
        pickup = "keeps them in a side pile for later"
    else:
        pickup = "puts them under their pile"
    ranking = "Aces are high" if rules.ranks == 13 else "Higher is better"
    if rules.jokers:
        ranking += ", and a joker beats all others"
    return (
        f"All lay a card face up at once. The highest takes the cards on the table, and {pickup}. "
        f"{ranking}. Whoever ends up with all the cards wins."
    )


def about_a_war(rules: Rules) -> str:
    """Return how a war is fought under these rules."""
    fighters = "all" if rules.war == "all" else "those who tied"
    cards = "one more face up"
    if rules.face_down:
        cards = f"{rules.face_down} face down and then {cards}"
    return (
        f"A tie for highest is a war: {fighters} lay {cards}, and the highest of those takes "
        f"everything. {RUNNING_OUT[rules.short]}"
    )


def _about_a_hand(rules: Rules) -> str:
    when = "when it is used up" if rules.refill == "empty" else "after every card"
    return (
        f"You choose each card from a hand of {rules.hand}, which is filled from your pile {when}. "
        "The last card of a hand is laid for you. A shaded card is one of yours that lies face "
        "down."
    )
