"""`KrigEnv`: the Gymnasium environment."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Never

import gymnasium
import numpy as np
from gymnasium.error import ResetNeeded

from krig_env.core.checks import MAX_SEED, action_slot, check_int, seed_or_random
from krig_env.core.errors import KrigTypeError
from krig_env.core.game_state import GameState
from krig_env.core.rules import Deal, RuleKeywords, Rules
from krig_env.engine import CAP, MAX_GAMES, PLAYING, Bools, Floats, Ints, Origin
from krig_env.envs.attributes import EnvAttributes
from krig_env.envs.config import KEYWORDS, EnvConfig
from krig_env.envs.core import NOT_RUNNING, EnvCore
from krig_env.envs.rendering import render_metadata
from krig_env.envs.vector import KrigVectorEnv

if TYPE_CHECKING:
    from krig_env.envs.series import Series
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policies, Policy
    from krig_env.policies.view import View

# A fork is a vector env, which does the work of these methods without calling them.
DONE_BY_A_FORK = ("step", "reset", "observe", "action_masks", "resample")
INT64 = np.int64  # what `action_space.sample()` returns


class KrigEnv(EnvAttributes, gymnasium.Env[Floats, int | np.integer]):
    """The card game War, played from one seat. In a step, each seat in the fight lays one card.

    Make it with `gymnasium.make(id, ...)`. An id is a set of defaults for the arguments below.

    An action is the slot of the hand to lay, and an empty slot means slot 0. The classic variant
    has nothing to decide, so its only action is 0. An observation is a flat float32 vector, whose
    parts `observation_fields` names.

    A win is rewarded with 1, and going out with -1 / (players - 1). Seats that draw share what the
    losers paid. An episode is terminated when the agent has won, is out or has drawn, and truncated
    at `max_rounds`.

    `info` has `action_mask`, `rounds`, `wars` and `is_success`. In the last step it has `end` too:
    "won", "lost", "draw" or "cap".

    Args:
        opponent: Who plays the other seats: a policy's name or path, a function of (observations,
            masks), or a list with one for each of those seats.
        seat: The agent's seat.
        observation: "table" or "cards" for what a player sees; "memory", "odds" or "outlook" for
            what a player remembers too; or "full" for every card.
        sort_hand: Whether the slots run from the lowest card to the highest.
        numeric_info: Whether `info` always has `outcome` (0 playing, 1 won, 2 lost, 3 draw, 4 cap)
            in place of `end`, and so holds only numbers.
        reward: "win", or "shaped" to add a hint in every step.
        gamma: The learner's discount, which the shaped reward is made for.
        deal: The piles of every game, top card first.
        render_mode: "ansi", "rgb_array" or "human".
        reveal: Whether `render` shows the hidden cards too.
        rules: A `Rules` in place of all the id's rules, or a dict of its fields that names the
            variant. Each of the next keywords replaces one rule, and with None leaves the id's.
        players: The number of seats.
        ranks: The number of different cards.
        suits: The copies of each rank.
        face_down: The cards laid down before each up card of a war.
        pickup: The order in which won cards go back.
        short: What running out of cards in a war means.
        war: Who fights a war.
        variant: "classic", or "choose" to let a seat choose its card.
        hand: How many top cards a seat chooses from.
        refill: When a hand is drawn.
        max_rounds: The rounds after which a game is stopped.
        jokers: The extra cards that beat the highest rank.
        series: The games to play while `evaluate` scores an agent. It passes this to `make_env`.
        **unknown: Refused, with a list of the keywords that there are.

    Examples:
        >>> import gymnasium
        >>> env = gymnasium.make("KrigChoose-v1", opponent="striker")
        >>> observation, info = env.reset(seed=0)
        >>> observation, reward, terminated, truncated, info = env.step(2)
    """

    metadata = render_metadata()

    def __init__(
        self,
        opponent: Policies = "top",
        *,
        seat: int = 0,
        observation: str = "table",
        sort_hand: bool = False,
        numeric_info: bool = False,
        reward: str = "win",
        gamma: float = 0.999,
        deal: Deal | None = None,
        render_mode: str | None = None,
        reveal: bool = False,
        rules: Rules | RuleKeywords = Rules(),  # noqa: B008 (it is frozen)
        players: int | None = None,
        ranks: int | None = None,
        suits: int | None = None,
        face_down: int | None = None,
        pickup: str | None = None,
        short: str | None = None,
        war: str | None = None,
        variant: str | None = None,
        hand: int | None = None,
        refill: str | None = None,
        max_rounds: int | None = None,
        jokers: int | None = None,
        series: Series | None = None,
        **unknown: Never,
    ) -> None:
        arguments = locals()
        keywords = {name: arguments[name] for name in KEYWORDS} | unknown
        config = EnvConfig.checked(keywords, ("opponent", "seat"), seat=seat)
        core = EnvCore.undealt(config, 1, opponent, series)
        self.core = core
        self.metadata = render_metadata() | type(self).metadata
        self.observation_space = core.config.observation_space()
        self.action_space = core.config.action_space()
        self._is_running = False
        # A step takes about a microsecond, so what it needs is kept at hand.
        self._seating = core.seating
        self._stepper = core.stepper
        self._renderer = core.renderer
        self._slots = core.config.rules.slots
        self._numeric_info = core.config.numeric_info

    @property
    def _np_random(self) -> np.random.Generator:  # type: ignore[override]
        """Gymnasium's checker reads the generator under this name."""
        return self.np_random

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Deal a game.

        Args:
            seed: Names a sequence of games, of which this deals the first. With None it deals the
                next game.
            options: `{"deal": piles}` gives the piles of this one game.

        Returns:
            The observation and `info`.
        """
        self.core.reset(seed, options)
        self._is_running = True
        if self._renderer.mode == "human":
            self.render()
        return self.observe()

    def step(self, action: int | np.integer) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        """Lay one card, while the other seats in the fight lay theirs.

        Args:
            action: The slot of the card.

        Returns:
            The observation, the reward, `terminated`, `truncated` and `info`.

        Raises:
            ResetNeeded: If no episode is running.
            KrigValueError: If the action is not in the action space. No card has then moved.
        """
        if not self._is_running:
            raise ResetNeeded(NOT_RUNNING)
        if type(action) is INT64:
            action = int(action)
        if type(action) is not int or not 0 <= action < self._slots:
            action = action_slot("action", action, self._slots)
        if self._seating.python_seats:
            self._seating.ask_all()
        observation, mask, reward, end, rounds, wars = self._stepper.step_one(action)
        if self._renderer.mode == "human":
            self.render()
        if end:
            self._is_running = False
            info = self.core.info(mask, rounds, wars, end)
            return observation, reward, end != CAP, end == CAP, info
        # `core.info`, spelled out for speed.
        info = {"action_mask": mask, "rounds": rounds, "wars": wars, "is_success": False}
        if self._numeric_info:
            info["outcome"] = PLAYING
        return observation, reward, False, False, info

    def _take_up(self, origin: Origin, slots: Ints) -> None:
        """Stand in a game that began elsewhere, in place of a reset. `env_at` calls this."""
        self.core.take_up(origin, slots)
        self._is_running = self.core.endings().item() == PLAYING

    def _check_running(self) -> None:
        if not self._is_running:
            raise ResetNeeded(NOT_RUNNING)

    def observe(self) -> tuple[Floats, dict[str, Any]]:
        """Return the observation and `info` as the game stands."""
        observations, masks = self.core.observe()
        rounds = int(self.core.games.read("rounds", 0))
        wars = int(self.core.games.read("wars", 0))
        end = PLAYING if self._is_running else self.core.endings().item()
        return observations[0], self.core.info(masks[0], rounds, wars, end)

    def action_masks(self) -> Bools:
        """Return which slots hold a card to lay, as `MaskablePPO` asks."""
        return self.core.action_masks()[0]

    def get_state(self) -> GameState:
        """Return the game in real cards, the hidden ones too. Never show it to a policy."""
        return self.core.state()

    def get_view(self) -> View:
        """Return what the agent sees and remembers, as `simple_policy(memory=True)` is shown it."""
        return self.core.views()[0]

    def suggest(self, policy: Policy) -> int:
        """Ask a policy what it would do in the agent's place. Asking changes nothing.

        Args:
            policy: Any policy but one with `state_size`, which must follow a game from its deal.

        Returns:
            Its action.
        """
        return int(self.core.suggest(policy)[0, 0])

    def advise(self, adviser: Policy | None = None) -> Advice:
        """Rate each action, from what the agent can know. Asking changes nothing.

        Args:
            adviser: The policy that rates them; by default the strongest for these rules.

        Returns:
            Each action's probability and value.
        """
        self._check_running()
        return self.core.advise(adviser)[0, 0]

    def set_opponent(self, opponent: Policies) -> None:
        """Change who plays the other seats, from the next step on.

        Args:
            opponent: One policy for all of them, or a list with one for each.
        """
        self.core.set_opponent(opponent)

    def resample(self, seed: int | None = None) -> None:
        """Deal anew the cards that the agent cannot know, and renew the shuffles that are to come.

        The agent's observation stays as it was. To search, call this on a `copy.deepcopy`.

        Args:
            seed: Names the new cards. With None they are random.
        """
        self._check_running()
        self.core.resample(seed_or_random(seed))

    def fork(self, n: int, seed: int | None = None) -> KrigVectorEnv:
        """Make copies of this game that agree with all that the agent knows. It is left as it is.

        The copies have the real opponent, who remembers there what a spectator would.

        Args:
            n: How many copies.
            seed: Copy i is dealt as by `resample(seed + i)`. With None they are random.

        Returns:
            A vector env of the copies, ready to step.

        Raises:
            KrigTypeError: If a subclass has its own `step` or the like, which copies would lose.
        """
        self._check_running()
        for name in DONE_BY_A_FORK:
            function = getattr(getattr(self, name), "__func__", None)
            if function is not getattr(KrigEnv, name):
                raise KrigTypeError(
                    f"this {type(self).__name__} has its own {name}(), which the copies of fork() "
                    "would lose: use copy.deepcopy(env), and call resample() on each copy"
                )
        n = check_int("n", n, 1, MAX_GAMES)
        seed = check_int("seed", seed_or_random(seed), 0, MAX_SEED - n + 1)
        return KrigVectorEnv(core=self.core.forked(n, seed))

    def render(self) -> Any:
        """Return the game as text or as a picture, or show it in a window, by `render_mode`."""
        return self.core.render(0, self.metadata)

    def close(self) -> None:
        """Close the window, if one is open."""
        self.core.close()
