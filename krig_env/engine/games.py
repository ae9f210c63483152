"""`Games`: a batch of games in memory, and the Python side of the compiled calls on it."""

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from krig_env.core.checks import check_int, check_memory
from krig_env.core.errors import KrigRuntimeError, KrigValueError
from krig_env.core.rules import Piles, Rules
from krig_env.core.scene import Scene
from krig_env.engine import step as kernels
from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.game.state import PLAYING, layout
from krig_env.engine.observations.fields import ObservationSpec, width
from krig_env.engine.params import (
    WORDS_AND_SIGHT,
    WORDS_AND_VIEW,
    is_usual,
    make_params,
    set_deal,
    showing,
)
from krig_env.engine.python_policy import Player, PythonPolicy, Seating
from krig_env.engine.scripted.policies import OUTSIDE, SCRIPTS
from krig_env.engine.snapshot import piles_of, scene_of
from krig_env.search.position import Position
from krig_env.search.worlds import resample_games

MAX_GAMES = 10**8  # in one batch
WORTH_FIXING = 64  # games; in a smaller batch, Python takes most of a step's time
NO_SLOTS, NO_CHANCES = np.zeros(0, np.int64), np.zeros((0, 0))


class Step(NamedTuple):
    """One step, in new arrays. Row `i * watched + s` is seat `s` of game `i`."""

    observations: Floats
    masks: Ints
    rewards: Floats
    terminated: Bools  # in the one step that ends the seat's episode
    truncated: Bools
    active: Bools  # whether its episode is running
    ends: Ints  # how the game stands for it; PLAYING if only `max_layers` stopped it
    rounds: Ints  # for each game
    wars: Ints
    ended: int  # how many episodes ended


class Games:
    """`size` games under one set of rules. Callers check the deals and players that they pass.

    `watched` seats, from `first` on, get their slots from `step`, which shows them `sight` and pays
    them, with shaping if there is a `gamma`. The others have players. Threads may share a batch.
    """

    def __init__(
        self,
        rules: Rules,
        size: int = 1,
        *,
        deal: Piles | None = None,
        shuffle: bool = False,
        watched: int = 0,
        obs_spec: ObservationSpec = ObservationSpec(),  # noqa: B008
        gamma: float | None = None,
        max_layers: int = 0,
        first: int = 0,
    ) -> None:
        self.rules, self.deal, self.shuffle = rules, deal, shuffle
        self.watched, self.obs_spec, self.agents = watched, obs_spec, range(first, first + watched)
        self._width = width(rules, obs_spec.observation)
        self._setup = setup = showing(make_params(rules, deal, shuffle), rules, obs_spec)
        self._shown: dict[ObservationSpec, Records] = {}  # setups for other sights
        setup[["num_agents", "first_agent", "max_layers"]] = watched, first, max_layers
        setup["shaped"], setup["gamma"] = gamma is not None, gamma or 0
        cards = max(rules.deck_size, sum(map(len, deal or ())))
        game_type, self._notes_type = layout(rules.players, cards)
        self._output = 2 * watched * (4 * self._width + 64)  # bytes for each game, in two steps
        check_memory(f"num_envs={size:,}", size * (game_type.itemsize + self._output))
        self._state: Records = np.zeros(size, game_type)
        self._state["script"][:, first : first + watched * bool(first)] = OUTSIDE
        self._notes: Records | None = None
        self._seated: dict[int, Seating] = {}  # the seats that have had a function
        self._wake()
        self._show(obs_spec, self.agents)

    def _wake(self) -> None:
        """Make what a copy or a pickle leaves behind."""
        self._lock, self._asking = threading.Lock(), False
        self._kernel: Callable[..., int] | None = None
        self._one: tuple[Any, ...] = ()
        self._rows: Iterator[tuple[Any, ...]] = iter(())

    def __getstate__(self) -> dict[str, Any]:
        return {
            **vars(self),
            "_lock": None,
            "_kernel": None,
            "_one": (),
            "_rows": None,
            "_shown": {},
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays may be read-only, or lie in another env's memory."""
        vars(self).update(state)
        self._state, self._setup = taken(self._state), taken(self._setup)
        self._notes = None if self._notes is None else taken(self._notes)
        for seated in self._seated.values():
            seated.state, seated._groups = seated.state.copy(), None
        self._wake()

    def __len__(self) -> int:
        return len(self._state)

    @property
    def _arrays(self) -> tuple[Records, Records, Records | None]:
        """The first three arguments of every kernel."""
        return self._state, self._setup, self._notes

    @property
    def nbytes(self) -> int:
        return self._state.nbytes + (0 if self._notes is None else self._notes.nbytes)

    def check_idle(self) -> None:
        if self._asking:
            raise KrigRuntimeError(
                "a policy is choosing its card in this game: it cannot step, reset or reseat the "
                "game in its own turn, and nor can another thread"
            )

    def remember(self, seats: Sequence[int] | None = None, *, spectator: bool = False) -> None:
        """Let some seats, or all, keep notes from now on. It costs time, so it waits for a need."""
        observers = self.rules.players + spectator
        wanted = sum(1 << seat for seat in (range(observers) if seats is None else seats))
        with self._lock:
            if not (new := wanted & ~self._setup["remembering"].item()):
                return
            if (old := self._notes) is None or old.shape[1] < observers:
                size = len(self) * observers * self._notes_type.itemsize
                check_memory(f"num_envs={len(self):,}", size)
                self._notes = np.zeros((len(self), observers), self._notes_type)
                self._kernel = None
                if old is not None:
                    self._notes.view(np.uint8)[:, : old.strides[0]] = old.view(np.uint8)
            self._setup["remembering"] |= new
            if self._state["alive"].any():
                kernels.start_notes(*self._arrays, new)

    def _show(self, obs_spec: ObservationSpec, seats: Sequence[int]) -> None:
        if obs_spec.remembers:
            self.remember(None if obs_spec.observation == "memory" else seats)

    def _admit(self, player: Player, seat: int) -> int:
        """Begin the notes that a player needs. Returns what `Game.script` calls it."""
        if isinstance(player, str):
            if SCRIPTS[player].obs_spec == "memory":
                self.remember()
            return SCRIPTS[player].number
        if player is not None and player.searches:
            self.remember(spectator=True)
        elif player is not None:
            self._show(player.obs_spec, [seat])
        return OUTSIDE

    def seat(self, players: Sequence[Player], rows: Ints | None = None) -> None:
        """Give each seat that is not watched its player, in all games or in `rows`."""
        self.check_idle()
        rows = np.arange(len(self)) if rows is None else rows
        others = (seat for seat in range(self.rules.players) if seat not in self.agents)
        for seat, player in zip(others, players, strict=False):
            self._state["script"][rows, seat] = self._admit(player, seat)
            caller = player if isinstance(player, PythonPolicy) else None
            if caller is None and len(rows) >= len(self) == len(np.unique(rows)):
                self._seated.pop(seat, None)
            elif caller or seat in self._seated:
                self._seated[seat] = self._seated.get(seat) or Seating(len(self))
                self._seated[seat].seat(caller, rows)

    def start(
        self,
        seeds: int | Ints,
        numbers: int | Ints,
        rows: Ints | None = None,
        deal: Piles | None = None,
    ) -> None:
        """Deal game `numbers[i]` of `seeds[i]` in `rows[i]`. A `deal` is for these games only."""
        self.check_idle()
        rows, setup = np.arange(len(self)) if rows is None else rows, self._setup
        if deal is not None:
            set_deal(setup := setup.copy(), self.rules, deal)
        with self._lock:
            self._state["seed"][rows], self._state["number"][rows] = seeds, numbers
            kernels.start_games(self._state, setup, self._notes, rows)

    def read(self, name: str, rows: Ints | int | slice = slice(None)) -> Any:
        """A copy of a field of the games that holds no card."""
        assert name in ("seed", "number", "rounds", "wars", "layers", "end", "alive", "slot"), name
        return self._state[name][rows].copy()

    def observe(
        self, seat: int, obs_spec: ObservationSpec | None = None, rows: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """New arrays with a seat's observations and int8 masks."""
        obs_spec, rows = obs_spec or self.obs_spec, np.arange(len(self)) if rows is None else rows
        if obs_spec not in self._shown:
            self._shown[obs_spec] = showing(self._setup, self.rules, obs_spec)
        observations = np.empty((len(rows), width(self.rules, obs_spec.observation)), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        with self._lock:
            arrays = self._state, self._shown[obs_spec], self._notes
            fixed = WORDS_AND_VIEW if obs_spec.remembers and self._is_worth_fixing else ()
            kernels.observe_games(*arrays, rows, seat, observations, masks, fixed=fixed)
        return observations, masks

    def suggest(self, player: str | PythonPolicy) -> Ints:
        """What a player would lay for each watched seat: (games, watched)."""
        rows, slots = np.arange(len(self)), np.zeros((self.watched, len(self)), np.int64)
        for seat, found in zip(self.agents, slots, strict=True):
            script = self._admit(player, seat)
            if isinstance(player, str):
                with self._lock:
                    kernels.script_slots(*self._arrays, seat, script, found)
                found[:] = self._take(seat, rows, False, found, lays=False)
            else:
                answer = self.answer(player, seat, rows)
                found[:] = self._take(seat, rows, player.obs_spec.sort_hand, answer, lays=False)
        return np.ascontiguousarray(slots.T)

    def chances(
        self, player: str | PythonPolicy, seat: int, dice: int | None = None
    ) -> tuple[Floats, bool]:
        """How likely a player is to lay each slot in each game, and whether those are sorted."""
        rows = np.arange(len(self))
        if isinstance(player, str):
            return kernels.script_chances(self._arrays, rows, seat, player), False
        answer = self.answer(player, seat, rows, dice=dice)
        chances = np.eye(self.rules.slots)[answer] if answer.ndim == 1 else answer
        return chances, player.obs_spec.sort_hand

    def answer(
        self,
        caller: PythonPolicy,
        seat: int,
        rows: Ints,
        state: Floats | None = None,
        dice: int | None = None,
    ) -> Any:
        """A function's slots or probabilities for a seat of some games."""
        if caller.state_size and state is None:
            raise KrigValueError(
                "a policy with state_size must follow a game from its deal, so it cannot be asked "
                "for one card: give it a seat"
            )
        games, size = self._state, len(rows)
        lays = games["laying"][rows] >> seat & 1 == 1
        if caller.only_to_choose:
            lays &= (games["hand"][rows, seat] > 1) & (games["end"][rows] == PLAYING)
            if not len(rows := rows[chosen := np.flatnonzero(lays)]):
                return np.zeros(size, np.int64)
        observations, masks = self.observe(seat, caller.obs_spec, rows)
        position = Position(seat, self, rows, caller.obs_spec, dice)
        more = {"position": position} if caller.searches else {}
        try:
            checked = None if caller.only_to_choose else lays
            with caller.around():
                answer = caller.ask(observations, masks.view(bool), state, seat, checked, **more)
        finally:
            position._games = None
        if len(rows) == size:
            return answer
        whole_answer = np.zeros((size, *answer.shape[1:]), answer.dtype)
        if answer.ndim == 2:
            whole_answer[:, 0] = 1
        whole_answer[chosen] = answer
        return whole_answer

    def choose(self, seat: int, slot: int) -> None:
        """Set the slot of a seat that has no player, in every game."""
        self._state["slot"][:, seat] = check_int("slot", slot, 0, self.rules.slots - 1)

    def settle(self, slots: Ints) -> None:
        """Set the watched seats' slots, and the scripts', and lay nothing yet."""
        kernels.settle_slots(*self._arrays, slots.ravel(), fixed=self._fixed)

    def hand_over(self, seat: int, script: str) -> None:
        """Let a script play on for a seat that has no player. The others keep their state."""
        self._state["script"][:, seat] = self._admit(script, seat)

    def _ask(self) -> None:
        """Have each function choose. If one fails, no card has moved and no state has changed."""
        with self._lock:
            self.check_idle()
            self._asking = True
        try:
            states = [
                (seated.state, *self._ask_one(caller, seat, rows, seated.state))
                for seat, seated in self._seated.items()
                for caller, rows in seated.groups()
            ]
        finally:
            self._asking = False
        for kept, rows, state in states:
            if state is not None:
                kept[rows, : state.shape[1]] = state

    def _ask_one(
        self, caller: PythonPolicy, seat: int, rows: Ints, kept: Floats
    ) -> tuple[Ints, Any]:
        rows, state = rows if self.watched else rows[self._state["end"][rows] == PLAYING], None
        if caller.state_size:
            state = np.where(self.read("layers", rows)[:, None], kept[rows, : caller.state_size], 0)
        if len(rows):
            self._take(
                seat, rows, caller.obs_spec.sort_hand, self.answer(caller, seat, rows, state)
            )
        return rows, state

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Any, lays: bool = True) -> Ints:
        both = (answer, NO_CHANCES) if answer.ndim == 1 else (np.zeros(len(rows), np.int64), answer)
        with self._lock:
            kernels.take_slots(*self._arrays[:2], None, rows, seat, int(sort_hand), lays, *both)
        return both[0]

    def _run(self, *arrays: Any) -> int:
        """The one step. It gets the slots and the outputs of `step_games`."""
        if self._seated:
            self._ask()
        return self._lay(*arrays)

    def _lay(self, slots: Ints, *outputs: Any) -> int:
        with self._lock:
            arrays = *self._arrays, slots, *outputs
            if self._kernel is None:
                self._kernel = kernels.step_games.unchecked(*arrays, fixed=self._fixed)
            return self._kernel(*arrays)

    @property
    def _fixed(self) -> Sequence[str]:
        return WORDS_AND_SIGHT if self.watched and self._is_worth_fixing else ()

    @property
    def _is_worth_fixing(self) -> bool:
        return len(self) >= WORTH_FIXING and is_usual(self.rules)

    def _outputs(self) -> tuple[Floats, Ints, Floats, Ints, Ints]:
        rows = len(self) * self.watched
        return (
            np.empty(rows * self._width, np.float32),
            np.empty(rows * self.rules.slots, np.int8),
            np.empty(rows),
            np.empty(4 * rows, np.int8),
            np.empty(2 * len(self), np.int64),
        )

    def step(self, slots: Ints) -> Step:
        """Lay a layer in every game, or deal its next if its watched seats were all done.

        `slots` has whole numbers in the shape (games,) or (games, watched).
        """
        size, rows = len(self), len(self) * self.watched
        assert slots.size == rows
        if self._seated:
            self._check_range(slots)
        observations, masks, rewards, flags, totals = outputs = self._outputs()
        if (ended := self._run(slots.astype(np.int64).ravel(), *outputs)) < 0:
            self._check_range(slots)
        seen, marks = (observations.reshape(rows, -1), masks.reshape(rows, -1)), flags.view(bool)
        over: tuple[Any, Any, Any] = (
            marks[:rows],
            marks[rows : 2 * rows],
            marks[2 * rows : 3 * rows],
        )
        return Step(*seen, rewards, *over, flags[3 * rows :], totals[:size], totals[size:], ended)

    def _check_range(self, slots: Ints) -> None:
        for place in np.argwhere((slots < 0) | (slots >= self.rules.slots)).tolist():
            check_int(f"actions{place}", int(slots[tuple(place)]), 0, self.rules.slots - 1)

    def step_one(self, slot: int) -> tuple[Floats, Ints, float, int, int, int]:
        """`step` for one game and one seat, with less to allocate.

        Returns its observation, mask, reward, ending, rounds and wars. The slot must be in range.
        """
        if not (fresh := next(self._rows, None)):
            outputs = self._outputs()
            each = [np.array([one], np.int64) for one in range(self.rules.slots)]
            self._one = each, *outputs[2:], *(array.data for array in outputs[2:])
            # Taking a row that nobody has had is quicker than making an array.
            self._rows = zip(*(np.empty((256, len(x)), x.dtype) for x in outputs[:2]), strict=True)
            fresh = next(self._rows)
        observation, mask = fresh
        each, rewards, flags, totals, paid, ends, counts = self._one
        if self._seated or (kernel := self._kernel) is None:
            self._run(each[slot], observation, mask, rewards, flags, totals)
        else:  # `_run`, spelled out
            state, setup, notes = self._state, self._setup, self._notes
            with self._lock:
                kernel(state, setup, notes, each[slot], observation, mask, rewards, flags, totals)
        return observation, mask, paid[0], ends[3], counts[0], counts[1]

    def run_to_end(self) -> Iterator[None]:
        """Play unwatched games to their ends. Yields at the start and after each layer."""
        outputs, ends = self._outputs(), self._state["end"]
        yield
        while (ends == PLAYING).any():
            self._run(NO_SLOTS, *outputs)
            yield

    def redeal(self, seat: int, seed: int) -> None:
        """Draw anew what a seat cannot know in game i, from `seed + i`. The others forget."""
        self.check_idle()
        self.remember()
        with self._lock:
            sees_all = self.obs_spec.observation == "full"
            resample_games(*self._arrays, seat, np.uint64(seed), sees_all)
        for seated in self._seated.values():
            seated.state[:] = 0

    def copy_from(self, source: "Games", seed: int) -> None:
        """Make every game a copy of the one game of `source`, which was made alike.

        Row i goes on with the games of `seed + i` after that, and not with those of `source`.
        """
        size, first = len(self), np.zeros(len(self), np.int64)
        with source._lock:
            self._state = taken(source._state, first)
            self._notes = None if source._notes is None else taken(source._notes, first)
        self._setup["remembering"], self._kernel = source._setup["remembering"], None
        self._state["seed"] = np.uint64(seed) + np.arange(size, dtype=np.uint64)
        self._state["number"] = 2**64 - 1
        self._seated = {seat: Seating(size) for seat in source._seated}
        for seat, seated in self._seated.items():
            seated.seat(source._seated[seat].callers[0], np.arange(size))

    def play_on_from(self, source: "Games") -> None:
        """Take over the games of a batch with the same rules and shaping, but not its players."""
        scripts, self._kernel = self._state["script"], None
        self._state, self._notes = source._state, source._notes
        self._state["script"], self._setup["remembering"] = scripts, source._setup["remembering"]

    def check_room(self, copies: int) -> None:
        """Refuse a fork that cannot fit, with every observer's notes and a step's arrays."""
        each = self._state.itemsize + (self.rules.players + 1) * self._notes_type.itemsize
        check_memory(f"a fork of {copies:,} worlds", copies * (each + 2 * self._output))

    def room_for_worlds(self, size: int, obs_spec: ObservationSpec, gamma: float | None) -> "Games":
        """A batch for `draw_worlds` to fill, with one game to spare. It knows only the rules."""
        worlds = copy.copy(blank := _no_games(self.rules, obs_spec, gamma))
        worlds._shown, worlds._seated = blank._shown, {}
        worlds.check_room(size)
        worlds._setup[["remembering", "stays_ended"]] = 2 ** (self.rules.players + 1) - 1, True
        worlds._state = np.empty(size + 1, self._state.dtype)
        worlds._notes = np.empty((size, self.rules.players + 1), self._notes_type)
        return worlds

    def keep(self, size: int) -> None:
        assert self._notes is not None
        self._state, self._notes = self._state[:size], self._notes[:size]

    def piles(self, row: int = 0) -> list[list[int]]:
        """Each seat's cards: its hand in slot order, its pile, then its side pile."""
        with self._lock:
            return piles_of(self._state[row], self.rules)

    def scene(self, row: int = 0, *, seat: int = 0, reveal: bool = False) -> Scene:
        """The game as a seat may see it, or with every card shown."""
        with self._lock:
            highest = self._setup["highest"].item()
            return scene_of(self._state[row], self.rules, highest, seat, reveal)


@lru_cache(maxsize=32)
def _no_games(rules: Rules, obs_spec: ObservationSpec, gamma: float | None) -> Games:
    return Games(rules, 0, watched=rules.players, obs_spec=obs_spec, gamma=gamma)


def taken(records: Records, rows: Ints | None = None) -> Records:
    """A copy of some rows, or of all. As bytes, since NumPy copies records field by field."""
    plain = records.view(f"V{records.itemsize}")
    return (plain.copy() if rows is None else plain.take(rows, axis=0)).view(records.dtype)
