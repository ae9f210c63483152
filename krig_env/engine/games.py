"""`Games`: the state of a batch. `Stepper` moves it, and its `History` has its past."""

import threading
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

from krig_env.core.checks import check_memory
from krig_env.core.errors import KrigRuntimeError
from krig_env.core.game_state import GameState
from krig_env.core.rules import Piles, Rules
from krig_env.core.scene import Scene
from krig_env.engine import features, kernels
from krig_env.engine.compiler import Floats, Ints, Records, Variant
from krig_env.engine.game.state import FROM_PYTHON, layout
from krig_env.engine.history import Arrays, History, Replay
from krig_env.engine.observations.fields import ObservationSpec, width
from krig_env.engine.params import (
    STATIC_OBSERVATION,
    constants,
    copy_records,
    is_usual,
    make_params,
    showing,
    with_deal,
)
from krig_env.engine.slot_log import LAYERS_BETWEEN_CHECKS, SlotLog
from krig_env.engine.snapshot import piles_of, scene_of, state_of

MAX_GAMES = 10**8  # in one batch
LARGE_BATCH = 64  # games; in a smaller one Python takes most of the time, so constants do not pay
PublicField = Literal["seed", "number", "rounds", "wars", "layers", "end", "alive", "slot"]


class Contents(NamedTuple):
    """Games in progress for a new batch to hold, such as worlds. They have no log.

    Attributes:
        state: Their records.
        beliefs: By game and observer.
        remembering: The observers whose beliefs those are, as a bit mask.
    """

    state: Records
    beliefs: Records | None
    remembering: int


class Games:
    """A batch of games under one set of rules. Threads may share it.

    Callers check the deals and numbers that they pass, since compiled code checks nothing.

    Args:
        rules: The rules of every game.
        size: The number of games.
        deal: The piles that every game starts from, in place of a shuffled deck.
        shuffle: Whether each of those piles is shuffled.
        agents: The seats that a `Stepper` takes actions for and reports on.
        obs_spec: What the agents are shown.
        gamma: The discount that their reward is shaped for, or None for no shaping.
        max_layers: The number of layers that ends an episode, or 0 for no limit.
        stays_ended: Whether a game whose episodes are over is left so, and not dealt anew.
        keeps_log: Whether slots are logged. Without that, `remember` must come before the deal.
        contents: Games to hold in place of `size` undealt ones.

    Attributes:
        state: An array of `Game` records.
        params: What they share, packed for kernels.
        beliefs: An array of `Belief` records by game and observer, or None if nobody remembers.
        remembering: The observers who do, as a bit mask.
        features: The optional parts of the engine that it takes to step these games.
        history: Where each game began, and the slots that have been laid in it.
        lock: Held while a kernel runs on the games.
        in_turn: Whether a Python policy is choosing its card in them.
    """

    def __init__(
        self,
        rules: Rules,
        size: int = 1,
        *,
        deal: Piles | None = None,
        shuffle: bool = False,
        agents: range = range(0),
        obs_spec: ObservationSpec = ObservationSpec(),  # noqa: B008 (it is a tuple)
        gamma: float | None = None,
        max_layers: int = 0,
        stays_ended: bool = False,
        keeps_log: bool = True,
        contents: Contents | None = None,
    ) -> None:
        self.rules = rules
        self.deal = deal
        self.shuffle = shuffle
        self.agents = agents
        self.num_agents = len(agents)
        self.obs_spec = obs_spec
        self.gamma = gamma
        self.width = width(rules, obs_spec.observation)
        self.layout = layout(rules.players, max(rules.deck_size, sum(map(len, deal or ()))))
        keeps_log = keeps_log and contents is None
        if contents is None:
            log_bytes = SlotLog(rules, int(keeps_log)).nbytes
            check_memory(f"num_envs={size:,}", size * (self._bytes_per_game + log_bytes))
            contents = Contents(np.zeros(size, self.layout.game), None, remembering=0)
            contents.state["policy"] = FROM_PYTHON
        self.state, self.beliefs, self.remembering = contents
        self.history = History(self.state, rules, deal, shuffle, keeps_log)
        log = self.history.log

        self.params = showing(make_params(rules, deal, shuffle), rules, obs_spec)
        self.params["num_agents"] = len(agents)
        self.params["first_agent"] = agents.start
        self.params["shaped"] = gamma is not None
        self.params["gamma"] = gamma or 0
        self.params["max_layers"] = max_layers
        self.params["stays_ended"] = stays_ended
        self.params["remembering"] = self.remembering
        self.params["bits_per_slot"] = log.bits_per_slot
        self.params["word_shift"] = log.layers_per_word.bit_length() - 1

        self.features = features.for_rules(rules, shaped=gamma is not None)
        self._rules_variant = Variant(self.features)  # for dealing, and laying given slots
        if agents:
            self.features |= features.for_observation(obs_spec.observation)
        self.lock = threading.Lock()
        self.in_turn = False
        self._showings: dict[ObservationSpec, tuple[Records, Variant, int]] = {}
        if obs_spec.remembers:
            self.remember(agents)

    def __len__(self) -> int:
        return len(self.state)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "lock": None, "in_turn": False, "_showings": {}}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Unpickled arrays may be read-only, or lie in another env's memory, so copy them."""
        vars(self).update(attributes)
        self.state = copy_records(self.state)
        self.params = copy_records(self.params)
        self.beliefs = None if self.beliefs is None else copy_records(self.beliefs)
        self.history.state = self.state
        self.history.log.ring = self.history.log.ring.copy()
        self.lock = threading.Lock()

    @property
    def arrays(self) -> Arrays:
        """The state, the params and the beliefs."""
        return self.state, self.params, self.beliefs

    @property
    def nbytes(self) -> int:
        """The memory that the games take, with their beliefs and their log."""
        beliefs = 0 if self.beliefs is None else self.beliefs.nbytes
        return self.state.nbytes + beliefs + self.history.log.nbytes

    @property
    def bytes_in_play(self) -> int:
        """The memory that the games take with the arrays of two steps."""
        return self.nbytes - self.state.nbytes + len(self) * self._bytes_per_game

    @property
    def _bytes_per_game(self) -> int:
        """A game's record, and the arrays of two steps."""
        return self.layout.game.itemsize + 2 * len(self.agents) * (4 * self.width + 64)

    def check_room(self, copies: int) -> None:
        """Refuse a fork that cannot fit in memory, with every observer's belief."""
        beliefs = (self.rules.players + 1) * self.layout.belief.itemsize
        check_memory(f"a fork of {copies:,} worlds", copies * (self._bytes_per_game + beliefs))

    def check_idle(self) -> None:
        """Refuse to change the games while a policy is choosing in them."""
        if self.in_turn:
            raise KrigRuntimeError(
                "a policy is choosing its card in this game: it cannot step, reset or reseat the "
                "game in its own turn, and nor can another thread"
            )

    def add_features(self, more: frozenset[str]) -> None:
        """Let the kernels that step these games hold some more optional parts."""
        if not more <= self.features:
            self.features |= more

    @property
    def constants_pay(self) -> bool:
        """Whether kernels for these games should compile their rules as constants."""
        return len(self) >= LARGE_BATCH and is_usual(self.rules)

    def start(
        self,
        seeds: int | Ints,
        numbers: int | Ints,
        rows: Ints | None = None,
        deal: Piles | None = None,
        shuffle: bool = False,
    ) -> None:
        """Deal game `numbers[i]` of `seeds[i]` in `rows[i]`.

        Args:
            seeds: One seed, or one for each row.
            numbers: Which game of that seed, likewise.
            rows: Where to deal; by default everywhere.
            deal: Piles for these games only, in place of the batch's.
            shuffle: Whether each of those piles is shuffled.
        """
        self.check_idle()
        rows = np.arange(len(self)) if rows is None else rows
        params = with_deal(self.params, self.rules, deal, shuffle)
        with self.lock:
            self.state["seed"][rows] = seeds
            self.state["number"][rows] = numbers
            kernels.start_games(self.state, params, self.beliefs, rows, variant=self._rules_variant)
            self.history.note_deal(rows, deal, shuffle)

    def lay_slots(self, slots: Ints, row: int = 0) -> None:
        """Play on in one game with given slots, of shape (layers, seats), and ask no policy."""
        ring = self.history.log.ring
        for start in range(0, len(slots), LAYERS_BETWEEN_CHECKS):
            self.make_room_in_log()
            some = np.ascontiguousarray(slots[start : start + LAYERS_BETWEEN_CHECKS], np.int8)
            with self.lock:
                kernels.lay_slots(*self.arrays, ring, row, some, variant=self._rules_variant)
        self.make_room_in_log()

    def make_room_in_log(self) -> None:
        """Make room for `LAYERS_BETWEEN_CHECKS` layers. Games that outgrow the log keep beliefs."""
        log = self.history.log
        with self.lock:
            log.make_room(self.state)
        if log.is_full:
            self.remember(spectator=True)
            log.drop_archive(self.state)

    def remember(self, seats: Iterable[int] | None = None, *, spectator: bool = False) -> None:
        """Let observers keep beliefs, as if they had followed each game from its deal.

        Beliefs cost time in every step, so they wait for a need, and are then made by replay.

        Args:
            seats: Which seats; by default all.
            spectator: Whether a spectator does too, as drawing worlds needs.
        """
        observers = set(range(self.rules.players) if seats is None else seats)
        if spectator:
            observers.add(self.rules.players)
        wanted = sum(1 << observer for observer in observers)
        with self.lock:
            new = wanted & ~self.remembering
            if not new:
                return
            beliefs = self._beliefs_for(max(self.rules.players, wanted.bit_length()))
            self._follow_from_deal(beliefs, new)
            self.beliefs = beliefs
            self.remembering |= new
            self.params["remembering"] = self.remembering

    def _beliefs_for(self, observers: int) -> Records:
        """Return the beliefs, with room for so many observers."""
        old = self.beliefs
        if old is not None and old.shape[1] >= observers:
            return old
        check_memory(f"num_envs={len(self):,}", len(self) * observers * self.layout.belief.itemsize)
        beliefs = np.zeros((len(self), observers), self.layout.belief)
        if old is not None:
            beliefs.view(np.uint8)[:, : old.strides[0]] = old.view(np.uint8)
        return beliefs

    def _follow_from_deal(self, beliefs: Records, observers: int) -> None:
        """Write the beliefs of some observers, by a replay of each game that has been dealt."""
        params = copy_records(self.params)
        params["remembering"] = observers
        params["bits_per_slot"] = 0
        copies = np.zeros(len(self), self.layout.game), params, beliefs
        Replay(self.history, np.flatnonzero(self.state["alive"]), copies).lay_all()

    def replace_contents(self, contents: Contents) -> None:
        """Hold as many other games from now on, with every observer's belief. Players stay."""
        self.check_idle()
        self.remember(spectator=True)
        with self.lock:
            contents.state["policy"] = self.state["policy"]
            self.state = self.history.state = contents.state
            self.beliefs = contents.beliefs

    def contents(self, rows: Ints) -> Contents:
        """Return copies of some games, with their beliefs, for another batch to hold."""
        with self.lock:
            beliefs = None if self.beliefs is None else copy_records(self.beliefs, rows)
            return Contents(copy_records(self.state, rows), beliefs, self.remembering)

    def read(self, name: PublicField, rows: Ints | int | slice = slice(None)) -> Any:
        """Return a copy of a field that holds no card: an array, or for one row a number."""
        return self.state[name][rows].copy()

    def observe(
        self, seat: int, obs_spec: ObservationSpec | None = None, rows: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """Show a seat its games.

        Args:
            seat: The observer.
            obs_spec: What it is shown; by default what the agents are.
            rows: Which games; by default all.

        Returns:
            New arrays with a row for each game: float32 observations, and int8 action masks.
        """
        obs_spec = obs_spec or self.obs_spec
        rows = np.arange(len(self)) if rows is None else rows
        if obs_spec.remembers and not self.remembering >> seat & 1:
            self.remember([seat])
        if obs_spec not in self._showings:
            self._showings[obs_spec] = self._showing(obs_spec)
        params, variant, size = self._showings[obs_spec]
        observations = np.empty((len(rows), size), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        with self.lock:
            beliefs = self.beliefs if obs_spec.remembers else None
            kernels.observe_games(
                self.state, params, beliefs, rows, seat, observations, masks, variant=variant
            )
        return observations, masks

    def _showing(self, obs_spec: ObservationSpec) -> tuple[Records, Variant, int]:
        """Return the params and the variant that write a kind of observation, and its width."""
        params = showing(self.params, self.rules, obs_spec)
        needed = features.for_observation(obs_spec.observation) | (self.features & {features.HANDS})
        static = STATIC_OBSERVATION if obs_spec.remembers and self.constants_pay else ()
        variant = Variant(needed, constants(params, static))
        return params, variant, width(self.rules, obs_spec.observation)

    def piles(self, row: int = 0) -> list[list[int]]:
        """Return each seat's cards: its hand in slot order, its pile, then its side pile."""
        with self.lock:
            return piles_of(self.state[row], self.rules)

    def game_state(self, row: int = 0) -> GameState:
        """Return a game with all its cards. An agent's hand is in the order of its actions."""
        with self.lock:
            sorted_seats = self.agents if self.obs_spec.sort_hand else ()
            return state_of(self.state[row], self.rules, sorted_seats)

    def scene(self, row: int = 0, *, seat: int = 0, reveal: bool = False) -> Scene:
        """Return a game as a seat may see it, or with `reveal` with every card shown."""
        with self.lock:
            return scene_of(
                self.state[row], self.rules, self.params["highest"].item(), seat, reveal
            )
