"""`Games`: a batch of games in memory, and the Python side of every compiled call on it."""

import os
from collections.abc import Sequence
from itertools import chain, count
from typing import Any

import numpy as np

from krig_env.checks import one_of, whole_numbers
from krig_env.engine import batch
from krig_env.engine.observe import OBSERVATIONS, width
from krig_env.engine.policies import OUTSIDE, POLICIES
from krig_env.engine.setup import Policy, make_setup
from krig_env.engine.state import ENDS, NOBODY, PLAYING, Array, layout, unpack
from krig_env.errors import KrigTypeError, KrigValueError
from krig_env.rules import Deal, Rules
from krig_env.scene import Laid, Scene, Seat

MAX_GAMES = 10**8  # in one batch


def check_memory(what: str, needed: int) -> None:
    """Refuse what cannot fit, before the system ends the process for it."""
    if hasattr(os, "sysconf"):
        memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        if needed > memory:
            raise KrigValueError(
                f"{what} needs {needed / 1e9:,.0f} GB; this machine has {memory / 1e9:,.0f} GB"
            )


class Games:
    """`size` games under one set of rules. Callers check the deals and policies they pass."""

    def __init__(
        self,
        rules: Rules,
        size: int = 1,
        *,
        deal: Deal | None = None,
        shuffle: bool = False,
        observation: str = "table",
    ) -> None:
        self.rules, self.deal = rules, deal
        self.observation = one_of("observation", observation, OBSERVATIONS)
        self.widths = {kind: width(rules, kind) for kind in OBSERVATIONS}
        self.setup = make_setup(rules, deal, shuffle)
        self.setup["observation"] = OBSERVATIONS.index(observation)
        cards = max(rules.deck_size, sum(map(len, deal or ())))
        game_type, self.notes_type = layout(rules.players, cards)
        per_game = game_type.itemsize + 2 * (4 * self.widths[observation] + 64)  # two steps' output
        check_memory(f"num_envs={size:,}", size * per_game)
        self.state = np.zeros(size, game_type)
        self.notes: Array = None
        self.callables: dict[int, Any] = {}  # by their code in a game's `policy`
        if observation == "memory":
            self.keep_notes()

    def __len__(self) -> int:
        return len(self.state)

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        """The first three arguments of every kernel."""
        return self.state, self.setup, self.notes

    def keep_notes(self) -> None:
        """Let every seat remember from now on. It costs time, so it waits until it is needed."""
        if self.notes is None:
            shape = len(self), self.rules.players
            check_memory(f"num_envs={len(self):,}", shape[0] * shape[1] * self.notes_type.itemsize)
            self.notes = np.zeros(shape, self.notes_type)
            if self.state["alive"].any():
                batch.start_all_notes(*self.arrays)

    def seat(self, policies: Sequence[Policy | None], rows: Any = slice(None)) -> None:
        """Give each seat its policy in some games. None leaves a seat's slots to the caller."""
        if self.rules.variant == "classic":
            return
        if any(self._remembers(policy) for policy in policies):
            self.keep_notes()
        codes = self.state["policy"]
        for seat, policy in enumerate(policies):
            if callable(policy):
                same = (code for code, other in self.callables.items() if other is policy)
                free = (code for code in count(OUTSIDE - 1, -1) if code not in self.callables)
                codes[rows, seat] = code = next(chain(same, free))
                self.callables[code] = policy
            else:
                codes[rows, seat] = OUTSIDE if policy is None else POLICIES.index(policy)
        self.callables = {code: one for code, one in self.callables.items() if code in codes}

    def _remembers(self, policy: Policy | None) -> bool:
        return policy == "counter" or getattr(policy, "observation", None) == "memory"

    def start(self, rows: Array, seeds: Any, numbers: Any, deal: Deal | None = None) -> None:
        """Deal game `numbers[i]` of `seeds[i]` in `rows[i]`. A `deal` is for these games only."""
        setup = self.setup if deal is None else make_setup(self.rules, deal)
        self.state["seed"][rows], self.state["number"][rows] = seeds, numbers
        batch.start_games(self.state, setup, self.notes, rows)

    def start_one(self, seed: int, number: int) -> None:
        self.start(np.arange(1), seed, number)

    def keep(self, rows: Array) -> None:
        """Drop all other games."""
        self.state = self.state[rows]
        self.notes = None if self.notes is None else self.notes[rows]

    def observe(self, seat: int, kind: str = "", rows: Array = None) -> tuple[Array, Array]:
        """New arrays with a seat's observations and int8 masks."""
        kind = kind or self.observation
        rows = np.arange(len(self)) if rows is None else rows
        observations = np.empty((len(rows), self.widths[kind]), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        code = OBSERVATIONS.index(kind)
        batch.observe_games(*self.arrays, rows, seat, code, observations, masks)
        return observations, masks

    def suggest(self, policy: str) -> Array:
        """The slot that a scripted policy would lay for seat 0 in each game."""
        code = POLICIES.index(one_of("policy", policy, POLICIES))
        if self._remembers(policy):
            self.keep_notes()
        slots = np.empty(len(self), np.int64)
        batch.suggest_slots(*self.arrays, code, slots)
        return slots

    def ask_callables(self) -> None:
        """Have each callable choose for its seats. If one fails, no card has moved."""
        for code, policy in self.callables.items():
            seated = self.state["policy"] == code
            for seat in np.flatnonzero(seated.any(axis=0)).tolist():
                rows = np.flatnonzero(seated[:, seat])
                seen, masks = self.observe(seat, getattr(policy, "observation", ""), rows)
                answer = policy(seen, masks.astype(bool))
                self.state["slot"][rows, seat] = _legal_slots(answer, masks, seat)

    def step(self) -> tuple[Array, Array]:
        """Lay a layer in each game that is not over. Returns every seat's reward and ending."""
        self.ask_callables()
        shape = len(self), self.rules.players
        rewards, ends = np.zeros(shape), np.zeros(shape, np.int8)
        batch.step_seats(*self.arrays, rewards, ends)
        return rewards, ends

    def piles(self, row: int = 0) -> list[list[int]]:
        """Each seat's cards: its hand in slot order, its pile, then its side pile."""
        game = self.state[row]
        rings = zip(game["cards"][: self.rules.players], game["top"], game["count"], strict=False)
        return [[*ring[top:].tolist(), *ring[:top].tolist()][:held] for ring, top, held in rings]

    def scene(self, row: int = 0, *, reveal: bool = False) -> Scene:
        """The game as seat 0 may see it, or with every card shown."""
        game, choose = self.state[row], self.rules.variant == "choose"
        seats = []
        for seat, cards in enumerate(self.piles(row)):
            hand, side = game["hand"][seat], len(cards) - game["side"][seat]
            seen = len(cards) if reveal else hand * (seat == 0)
            shown = (*cards[:seen], *[None] * (len(cards) - seen))
            out, lays = not game["alive"] >> seat & 1, bool(game["laying"] >> seat & 1)
            seats.append(Seat(shown[:hand], shown[hand:side], shown[side:], out, lays))
        taken = game["layer"] == 0 and game["taker"] != NOBODY
        table = []
        for laid in game["table"][: game["taken" if taken else "table_size"]].tolist():
            layer, seat, card = unpack.py_func(laid)  # type: ignore[attr-defined]
            up = layer % (self.rules.face_down + 1) == 0
            visible = up or reveal or (choose and seat == 0)
            table.append(Laid(layer, seat, card if visible else None, up))
        return Scene(
            seats=tuple(seats),
            table=tuple(table),
            taker=int(game["taker"]) if taken else None,
            rounds=int(game["rounds"]),
            wars=int(game["wars"]),
            next_is_down=bool(game["downs"] > 0 and game["end"] == PLAYING),
            end=ENDS[game["end"]],
            court_cards=not self.setup["copies"][0, 15:].any(),
        )


def _legal_slots(answer: Any, masks: Array, seat: int) -> Array:
    wanted = f"the policy of seat {seat} must return one legal slot for each game"
    if isinstance(answer, tuple) and len(answer) == 2 and answer[1] is None:
        raise KrigTypeError(f"{wanted}, not what model.predict returns; see krig_env.load_policy")
    slots = whole_numbers(wanted, answer, len(masks))
    held = masks.sum(axis=1)
    if (illegal := np.flatnonzero((slots < 0) | (slots >= held))).size:
        row = illegal[0]
        raise KrigValueError(f"{wanted}: 0 to {held[row] - 1} in game {row}, not {slots[row]}")
    return slots
