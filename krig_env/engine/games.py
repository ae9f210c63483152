"""`Games`: a batch of games in memory, and the Python side of the compiled calls on it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from krig_env.checks import check_memory, whole
from krig_env.engine import step as kernels
from krig_env.engine.compiler.arrays import Bools, Floats, Ints, Records
from krig_env.engine.game.setup import WORDS_AND_SIGHT, is_usual, make_setup, set_deal, showing
from krig_env.engine.game.snapshot import piles_of, scene_of
from krig_env.engine.game.state import PLAYING, layout
from krig_env.engine.knowledge.fields import Sight, width
from krig_env.engine.knowledge.redeal import redeal_games
from krig_env.engine.players.callers import Caller, Player, Seated
from krig_env.engine.players.scripts import OUTSIDE, SCRIPTS
from krig_env.errors import KrigRuntimeError
from krig_env.rules import Piles, Rules
from krig_env.scene import Scene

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

    The first `watched` seats get their slots from `step`, which shows them `sight` and pays them,
    with shaping if there is a `gamma`. The other seats have players. Threads may share a batch.
    """

    def __init__(
        self,
        rules: Rules,
        size: int = 1,
        *,
        deal: Piles | None = None,
        shuffle: bool = False,
        watched: int = 0,
        sight: Sight = Sight(),  # noqa: B008
        gamma: float | None = None,
        max_layers: int = 0,
    ) -> None:
        self.rules, self.deal, self.shuffle = rules, deal, shuffle
        self.watched, self.sight = watched, sight
        self._width = width(rules, sight.observation)
        self._setup = setup = showing(make_setup(rules, deal, shuffle), rules, sight)
        self._shown: dict[Sight, Records] = {}  # setups for other sights
        setup["watched"], setup["max_layers"] = watched, max_layers
        setup["shaped"], setup["gamma"] = gamma is not None, gamma or 0
        cards = max(rules.deck_size, sum(map(len, deal or ())))
        game_type, self._notes_type = layout(rules.players, cards)
        output = 2 * watched * (4 * self._width + 64)  # of two steps
        check_memory(f"num_envs={size:,}", size * (game_type.itemsize + output))
        self._state: Records = np.zeros(size, game_type)
        self._notes: Records | None = None
        self._seated: list[Seated] = []
        self._wake()
        self._show(sight, range(watched))

    def _wake(self) -> None:
        """Make what a copy or a pickle leaves behind."""
        self._lock, self._asking = threading.Lock(), False
        self._kernel: Callable[..., int] | None = None
        self._one: tuple[Any, ...] = ()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_kernel": None, "_one": (), "_shown": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Unpickled arrays may be read-only, or lie in another env's memory."""
        vars(self).update(state)
        self._state, self._setup = taken(self._state), taken(self._setup)
        self._notes = None if self._notes is None else taken(self._notes)
        for seated in self._seated:
            seated.rows, seated.state = seated.rows.copy(), seated.state.copy()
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

    def remember(self, seats: Sequence[int] | None = None) -> None:
        """Let some seats, or all, keep notes from now on. It costs time, so it waits for a need."""
        wanted = sum(1 << seat for seat in (range(self.rules.players) if seats is None else seats))
        with self._lock:
            if not (new := wanted & ~int(self._setup["remembering"][0])):
                return
            if self._notes is None:
                shape = len(self), self.rules.players
                size = shape[0] * shape[1] * self._notes_type.itemsize
                check_memory(f"num_envs={len(self):,}", size)
                self._notes, self._kernel = np.zeros(shape, self._notes_type), None
            self._setup["remembering"] |= new
            if self._state["alive"].any():
                kernels.start_notes(*self._arrays, new)

    def _show(self, sight: Sight, seats: Sequence[int]) -> None:
        if sight.remembers:
            self.remember(None if sight.observation == "memory" else seats)

    def _script(self, name: str) -> int:
        if SCRIPTS[name].sight == "memory":
            self.remember()
        return SCRIPTS[name].number

    def seat(self, players: Sequence[Player], rows: Ints | None = None) -> None:
        """Give each seat after the watched ones its player, in all games or in `rows`."""
        self.check_idle()
        rows = np.arange(len(self)) if rows is None else np.unique(rows)
        for seated in self._seated:
            seated.leave(rows)
        for seat, player in enumerate(players, self.watched):
            script = self._script(player) if isinstance(player, str) else OUTSIDE
            self._state["script"][rows, seat] = script
            if isinstance(player, Caller):
                self._show(player.sight, [seat])
                new = Seated(player, seat, rows)
                if not any(seated.join(new) for seated in self._seated):
                    self._seated.append(new)
        self._seated = [seated for seated in self._seated if len(seated.rows)]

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
        """A copy of the games' `seed`, `number`, `rounds`, `wars`, `layers`, `end` or `slot`s."""
        assert name in ("seed", "number", "rounds", "wars", "layers", "end", "slot"), name
        return self._state[name][rows].copy()

    def observe(
        self, seat: int, sight: Sight | None = None, rows: Ints | None = None
    ) -> tuple[Floats, Ints]:
        """New arrays with a seat's observations and int8 masks."""
        sight, rows = sight or self.sight, np.arange(len(self)) if rows is None else rows
        if sight not in self._shown:
            self._shown[sight] = showing(self._setup, self.rules, sight)
        observations = np.empty((len(rows), width(self.rules, sight.observation)), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        with self._lock:
            arrays = self._state, self._shown[sight], self._notes
            kernels.observe_games(*arrays, rows, seat, observations, masks)
        return observations, masks

    def suggest(self, script: str) -> Ints:
        """What a script would lay for each watched seat: (games, watched)."""
        number, slots = self._script(script), np.empty((len(self), self.watched), np.int64)
        with self._lock:
            kernels.suggest_slots(*self._arrays, number, slots)
        return slots

    def choose(self, seat: int, slot: int) -> None:
        """Set the slot of a seat that has no player, in every game."""
        self._state["slot"][:, seat] = whole("slot", slot, 0, self.rules.slots - 1)

    def hand_over(self, seat: int, script: str) -> None:
        """Let a script play on for a seat that has no player. The others keep their state."""
        self._state["script"][:, seat] = self._script(script)

    def _ask(self) -> None:
        """Have each function choose. If one fails, no card has moved and no state has changed."""
        with self._lock:
            self.check_idle()
            self._asking = True
        try:
            states = [self._ask_one(seated) for seated in self._seated]
        finally:
            self._asking = False
        for seated, (asked, state) in zip(self._seated, states, strict=True):
            if state is not None:
                seated.state[asked] = state

    def _ask_one(self, seated: Seated) -> tuple[Any, Floats | None]:
        caller, seat, state = seated.caller, seated.seat, None
        asked = slice(None) if self.watched else self._state["end"][seated.rows] == PLAYING
        if not len(rows := seated.rows[asked]):
            return asked, None
        if caller.state_size:
            state = np.where(self.read("layers", rows)[:, None] > 0, seated.state[asked], 0)
        sight = caller.sight
        observations, masks = self.observe(seat, sight, rows)
        lays = self._state["laying"][rows] >> seat & 1 == 1
        answer = caller.ask(observations, masks.view(bool), state, seat, lays)
        self._take(seat, rows, sight.sort_hand, answer)
        return asked, state

    def _take(self, seat: int, rows: Ints, sort_hand: bool, answer: Ints | Floats) -> None:
        both = (answer, NO_CHANCES) if answer.ndim == 1 else (np.zeros(len(rows), np.int64), answer)
        with self._lock:
            kernels.set_slots(self._state, self._setup, None, rows, seat, int(sort_hand), *both)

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
        fixes = self.watched and len(self) >= WORTH_FIXING and is_usual(self.rules)
        return WORDS_AND_SIGHT if fixes else ()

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
            whole(f"actions{place}", int(slots[tuple(place)]), 0, self.rules.slots - 1)

    def step_one(self, slot: int) -> tuple[Floats, Ints, float, int, int, int]:
        """`step` for one game and one seat, with less to allocate.

        Returns its observation, mask, reward, ending, rounds and wars. The slot must be in range.
        """
        if not self._one:
            outputs = self._outputs()
            each = [np.array([one], np.int64) for one in range(self.rules.slots)]
            self._one = each, *outputs, *(array.data for array in outputs[2:])
        each, observation, mask, rewards, flags, totals, paid, ends, counts = self._one
        observation, mask = observation.copy(), mask.copy()
        if self._seated or (kernel := self._kernel) is None:
            self._run(each[slot], observation, mask, rewards, flags, totals)
        else:  # `_run`, spelled out
            state, setup, notes = self._state, self._setup, self._notes
            with self._lock:
                kernel(state, setup, notes, each[slot], observation, mask, rewards, flags, totals)
        return observation, mask, paid[0], ends[3], counts[0], counts[1]

    def course(self) -> Iterator[None]:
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
            sees_all = self.sight.observation == "full"
            redeal_games(*self._arrays, seat, np.uint64(seed), sees_all)
        for seated in self._seated:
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
        self._seated = [Seated(one.caller, one.seat, np.arange(size)) for one in source._seated]

    def piles(self, row: int = 0) -> list[list[int]]:
        """Each seat's cards: its hand in slot order, its pile, then its side pile."""
        with self._lock:
            return piles_of(self._state[row], self.rules)

    def scene(self, row: int = 0, *, seat: int = 0, reveal: bool = False) -> Scene:
        """The game as a seat may see it, or with every card shown."""
        with self._lock:
            highest = self._setup["highest"].item()
            return scene_of(self._state[row], self.rules, highest, seat, reveal)


def taken(records: Records, rows: Ints | None = None) -> Records:
    """A copy of some rows, or of all. As bytes, since NumPy copies records field by field."""
    plain = records.view(f"V{records.itemsize}")
    return (plain.copy() if rows is None else plain.take(rows, axis=0)).view(records.dtype)
