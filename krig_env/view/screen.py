"""What a game asks of the terminal, the notebook or the window in which people follow it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from krig_env.core.rules import Rules
from krig_env.core.scene import Scene

GO_ON, AUTO, QUIT, HELP, TIP = "", "a", "q", "?", "t"
DELAY = 0.6  # seconds between two layers that play by themselves
Tip = Callable[[], list[str]]


class Screen(Protocol):
    can_hide: bool  # whether what was shown can be taken out of sight

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        """Show a scene. The hand of the seat `keys_for` gets the keys that lay its cards."""

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        """Wait for a key: "1" to `cards` (GO_ON for none), AUTO or QUIT. None: no input is left.

        It shows the help, and the paragraphs of `tip`, by itself.
        """

    def pause(self) -> str | None:
        """Let a layer that played by itself be seen: GO_ON, AUTO or QUIT. None: nobody looks."""

    def hide(self) -> None:
        """Take one person's hand out of sight, before the next person looks."""

    def finish(self, last_words: str) -> None:
        """Leave the last scene to be seen."""


def explain(rules: Rules) -> list[str]:
    """The paragraphs that `?` shows: these rules, and the keys."""
    highest = "Aces are high" if rules.ranks == 13 else "Higher is better"
    downs = f"{rules.face_down} face down and then " * bool(rules.face_down)
    told = [
        "All lay a card face up at once. The highest takes the cards on the table, and "
        + ("keeps them in a side pile for later. " if rules.pickup == "side_pile" else "")
        + ("puts them under their pile. " if rules.pickup != "side_pile" else "")
        + f"{highest}{', and a joker beats all others' * bool(rules.jokers)}. "
        "Whoever ends up with all the cards wins.",
        f"A tie for highest is a war: {'all' if rules.war == 'all' else 'those who tied'} lay "
        f"{downs}one more face up, and the highest of those takes everything. "
        + {
            "lose": "Whoever runs out of cards in a war is out.",
            "last_card": "A last card is kept to be laid face up.",
            "draw": "If anybody runs out of cards in a war, the game is a draw.",
        }[rules.short],
    ]
    keys = "Enter goes on"
    if rules.variant == "choose":
        when = "when it is used up" if rules.refill == "empty" else "after every card"
        told.append(
            f"You choose each card from a hand of {rules.hand}, which is filled from your pile "
            f"{when}. A shaded card is one of yours that lies face down."
        )
        keys = "the number under a card lays it (the first is 1), t gives a tip"
    return [*told, f"Keys: {keys}, a plays out the rest, q quits, and ? shows this."]
