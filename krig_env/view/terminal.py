"""The screens that read lines: a terminal or a pipe, and a notebook."""

import inspect
import os
import sys
import textwrap
import time
from collections.abc import Sequence

from krig_env.core.checks import short_repr
from krig_env.core.rules import Rules
from krig_env.core.scene import Scene
from krig_env.view.notebook import scene_html
from krig_env.view.screen import AUTO, DELAY, GO_ON, HELP, QUIT, TIP, Tip, answers, other_keys
from krig_env.view.text import LINE_WIDTH, TO_ASCII, describe
from krig_env.view.wording import help_paragraphs

# What people type in place of a key.
WORDS = {"quit": QUIT, "exit": QUIT, "auto": AUTO, "help": HELP, "h": HELP, "tip": TIP, "hint": TIP}
CLEAR_SCREEN = "\x1b[H\x1b[2J\x1b[3J"
LONGEST_ANSWER = 1000  # characters


class Terminal:
    """A `Screen` that prints each scene as text under the last.

    Args:
        rules: The rules that the help explains.
        delay: Seconds between layers that play by themselves. The default is none in a pipe.
    """

    def __init__(self, rules: Rules, delay: float | None = None) -> None:
        if delay is None:
            delay = DELAY if sys.stdout.isatty() else 0
        self.rules = rules
        self.delay = delay
        self._takes_escape_codes = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        self.can_hide = self._takes_escape_codes
        if sys.platform == "win32" and self._takes_escape_codes:
            import colorama

            colorama.just_fix_windows_console()  # or the classic console prints the codes as text

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        """Print a scene. See `Screen.show`."""
        colour = self._takes_escape_codes and not os.environ.get("NO_COLOR")
        text = describe(scene, names, colour=colour, numbers=None if keys_for is None else "key")
        encoding = sys.stdout.encoding or "utf-8"
        if not encoding.lower().startswith("utf"):
            text = text.translate(TO_ASCII)
        print(f"\n{text}", flush=True)

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        """Read lines until one answers the question. See `Screen.ask`."""
        request = f"{question} 1 to {cards}" if cards else f"Enter = {question}"
        prompt = f"{request}, {other_keys(tip is not None)} > "
        while (line := _read_line(prompt)) is not None:
            word = line.strip().lower()
            key = WORDS.get(word, word)
            if key in answers(cards):
                return key
            if key == HELP:
                for paragraph in help_paragraphs(self.rules):
                    print("\n" + textwrap.fill(paragraph, LINE_WIDTH))
            elif key == TIP and tip is not None:
                for paragraph in tip():
                    print(textwrap.fill(paragraph, LINE_WIDTH))
            else:
                print(f"{short_repr(key)} is no choice here.")
        return None

    def pause(self) -> str | None:
        """Wait for the delay. Return None if the output has lost its reader, as after `| head`."""
        time.sleep(self.delay)
        return None if getattr(sys.stdout, "lost", False) else GO_ON

    def pass_by(self, reason: str) -> str:
        """Print why nothing is asked, and wait for the delay. The scene stays above the next."""
        print(reason, flush=True)
        time.sleep(self.delay)
        return GO_ON

    def hide(self) -> None:
        """Clear the screen, and what has scrolled off it."""
        if self._takes_escape_codes:
            print(CLEAR_SCREEN, end="")

    def finish(self, last_words: str) -> None:
        """Print the last words, if there are any."""
        if last_words:
            print(last_words)


class Notebook(Terminal):
    """A `Screen` that shows each scene as a picture in place of the last, and asks in a text box.

    A scene that went by without a question is not replaced: it stays above the next one.

    Args:
        rules: The rules that the help explains.
    """

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules, delay=0)
        self.can_hide = True
        self._keep_output = False

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        """Display a scene in the cell's output. See `Screen.show`."""
        from IPython.display import HTML, clear_output, display

        if not self._keep_output:
            clear_output(wait=True)
        self._keep_output = False
        display(HTML(scene_html(scene, names, keys_for)))

    def pass_by(self, reason: str) -> str:
        """Print why nothing is asked, and keep the scene above the next one."""
        self._keep_output = True
        return super().pass_by(reason)

    def hide(self) -> None:
        """Do nothing, since the next picture takes the place of this one."""


def default_screen(rules: Rules) -> Terminal:
    """Return a `Notebook` if this code runs in a Jupyter kernel, and otherwise a `Terminal`."""
    ipython = sys.modules.get("IPython")
    if ipython is not None and hasattr(ipython.get_ipython(), "kernel"):
        return Notebook(rules)
    return Terminal(rules)


def _read_line(prompt: str) -> str | None:
    """Return a line, or None at the end of input. Ctrl-C at a prompt is one more way to quit."""
    try:
        if not inspect.isbuiltin(input):  # a notebook has put its own text box in its place
            return input(prompt)
        print(prompt, end="", flush=True)
        line = sys.stdin.readline(LONGEST_ANSWER) if sys.stdin else ""
    except EOFError:
        return None
    except KeyboardInterrupt:
        return QUIT
    if not line or not sys.stdin.isatty():
        print()  # in place of the line break that a terminal would have echoed
    return line or None
