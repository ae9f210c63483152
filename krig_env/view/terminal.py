"""Showing scenes and reading keys in a terminal, a pipe or a notebook."""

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
from krig_env.view.screen import AUTO, DELAY, GO_ON, HELP, QUIT, TIP, Tip, explain
from krig_env.view.text import TO_ASCII, describe

WORDS = {"quit": QUIT, "exit": QUIT, "auto": AUTO, "help": HELP, "h": HELP, "tip": TIP, "hint": TIP}
CLEAR = "\x1b[H\x1b[2J\x1b[3J"


class Terminal:
    """A `Screen` of text. In a notebook it shows pictures, each in place of the last."""

    def __init__(self, rules: Rules, delay: float | None = None) -> None:
        self.rules = rules
        self.delay = DELAY * sys.stdout.isatty() if delay is None else delay
        self.escapes = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
        ipython = sys.modules.get("IPython")
        self.notebook = (
            ipython.display if ipython and hasattr(ipython.get_ipython(), "kernel") else None
        )
        self.can_hide = self.escapes or self.notebook is not None

    def show(self, scene: Scene, names: Sequence[str] | None, keys_for: int | None = None) -> None:
        if self.notebook:
            self.notebook.clear_output(wait=True)
            self.notebook.display(self.notebook.HTML(scene_html(scene, names, keys_for)))
            return
        colour = self.escapes and not os.environ.get("NO_COLOR")
        text = describe(scene, names, colour=colour, keys=True)
        if not (sys.stdout.encoding or "utf-8").lower().startswith("utf"):
            text = text.translate(TO_ASCII)
        print(f"\n{text}", flush=True)

    def ask(self, question: str, cards: int = 0, tip: Tip | None = None) -> str | None:
        keys = [str(slot + 1) for slot in range(cards)] if cards > 1 else [GO_ON, "1"]
        prompt = f"{question} 1 to {cards}" if cards > 1 else f"Enter = {question}"
        prompt += f"{', t = tip' * bool(tip)}, a = play out the rest, ? = help, q = quit > "
        while (line := _read(prompt)) is not None:
            key = WORDS.get(line.strip().lower(), line.strip().lower())
            if key in (*keys, AUTO, QUIT):
                return key
            if key == HELP:
                print("", *(textwrap.fill(told, 78) for told in explain(self.rules)), sep="\n\n")
            elif key == TIP and tip:
                print(*(textwrap.fill(told, 78) for told in tip()), sep="\n")
            else:
                print(f"{short_repr(key)} is no choice here.")
        return None

    def pause(self) -> str | None:
        time.sleep(self.delay)
        return None if getattr(sys.stdout, "lost", False) else GO_ON  # as after `| head`

    def hide(self) -> None:
        if self.escapes:
            print(CLEAR, end="")

    def finish(self, last_words: str) -> None:
        if last_words:
            print(last_words)


def _read(prompt: str) -> str | None:
    """A line, or None at the end of input. Ctrl-C at a prompt is one more way to quit."""
    try:
        if not inspect.isbuiltin(input):  # a notebook has put its own text box in its place
            return input(prompt)
        print(prompt, end="", flush=True)
        line = sys.stdin.readline(1000) if sys.stdin else ""
    except EOFError:
        return None
    except KeyboardInterrupt:
        return QUIT
    if not line or not sys.stdin.isatty():
        print()
    return line or None
