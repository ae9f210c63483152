"""What a game asks of the terminal, the notebook or the window in which people follow it."""

from collections.abc import Callable, Sequence
from typing import Protocol

from krig_env.core.scene import Scene

# The keys that every screen knows, besides the numbers of the cards.
GO_ON = ""
AUTO = "a"
QUIT = "q"
HELP = "?"
TIP = "t"

DELAY = 0.6  # seconds between two layers that play by themselves

Tip = Callable[[], list[str]]
"""Works out a tip when it is asked for, and returns its paragraphs."""


class Screen(Protocol):
    """A place to show a game, and to take a person's keys.

    Attributes:
        can_hide: Whether what was shown can be taken out of sight.
    """

    can_hide: bool

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        """Show a scene.

        Args:
            scene: What to show.
            names: A name for each seat, or None for "Seat 0" and so on.
            keys_for: The seat whose hand is numbered with the keys that lay its cards.
        """

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        """Wait for an answer. Meanwhile the screen shows the help and the tip to whoever asks.

        Args:
            question: With cards, a whole question. Without, what Enter does, such as "go on".
            cards: How many cards there are to choose from.
            tip: What the key TIP shows, if it is offered.

        Returns:
            A card's number from "1", or GO_ON if there are no cards; or AUTO or QUIT. None if no
            input is left.
        """

    def pause(self) -> str | None:
        """Leave a scene in view for a moment, in a game that is only watched.

        Returns:
            GO_ON, AUTO or QUIT. None if nobody is looking any more.
        """

    def pass_by(self, reason: str) -> str:
        """Leave a scene in view for a moment, when a person in the game has nothing to choose.

        What the scene tells can still be read when the next question is asked.

        Args:
            reason: Why nothing is asked.

        Returns:
            GO_ON, AUTO or QUIT.
        """

    def hide(self) -> None:
        """Take one person's hand out of sight, before the next person looks."""

    def finish(self, last_words: str) -> None:
        """Leave the last scene to be seen.

        Args:
            last_words: What to say under it. It may be empty.
        """


def answers(cards: int) -> list[str]:
    """Return the keys that answer a question about so many cards."""
    if cards == 0:
        return [GO_ON, "1", AUTO, QUIT]
    numbers = [str(number) for number in range(1, cards + 1)]
    return [*numbers, AUTO, QUIT]


def other_keys(has_tip: bool) -> str:
    """Return the reminder of the keys that lay no card."""
    keys = "a = play out the rest, ? = help, q = quit"
    return f"t = tip, {keys}" if has_tip else keys
