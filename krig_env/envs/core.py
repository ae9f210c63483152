"""`EnvCore`: the part that every env holds. It knows the games, and no library's conventions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.error import ResetNeeded

from krig_env.core.checks import check_int, check_int_array, is_list, short_repr
from krig_env.core.errors import KrigTypeError, KrigValueError
from krig_env.core.game_state import GameState
from krig_env.core.rules import Piles, check_deal
from krig_env.engine import (
    ENDS,
    LOST,
    MAX_GAMES,
    WON,
    Bools,
    Floats,
    Ints,
    ObservationSpec,
    Origin,
    Step,
    Stepper,
)
from krig_env.envs.config import EnvConfig
from krig_env.envs.options import check_options, check_reset_mask
from krig_env.envs.rendering import Frame, Renderer
from krig_env.envs.seeding import Seeder, Seeds
from krig_env.envs.series import Dealer, Series
from krig_env.policies import asking
from krig_env.policies.player import Player
from krig_env.policies.players import player_for, players_for
from krig_env.policies.seating import Seating

if TYPE_CHECKING:
    from krig_env.policies.advice.advice import Advice
    from krig_env.policies.contract import Policies, Policy
    from krig_env.policies.view import View

NOT_RUNNING = "no game is in progress: call reset() first, and again when an episode has ended"
SELF_PLAY = "self"  # the opponent of an env in which every seat is an agent
WANTED_ACTIONS = "actions must be a slot for each agent"


def opponent_players(config: EnvConfig, opponent: Policies) -> list[Player]:
    """Check an env's `opponent`, and return a player for each seat but the agent's."""
    if config.seat is None:
        raise KrigValueError("every seat of this env is an agent, so it takes no opponent")
    seats = config.rules.players - 1
    return players_for(opponent, seats, config.rules, "opponent", config.obs_spec)


class EnvCore:
    """A batch of games, with their opponents, their seeds and their pictures.

    Arrays that it returns have a row for each agent of each game, as in `Step`.

    Args:
        config: What the env was made with.
        seating: The games, with the opponents seated.
        opponent: Those opponents, as the user named them.
        is_dealt: Whether the games are in progress.
        seed: If they are, the seed whose games follow them. With None, a reset draws one.
        dealer: Deals the games of an env that `evaluate` is scoring, and takes their results.

    Attributes:
        games: The state of the games.
        stepper: Moves them.
        seeder: Says which games are dealt next.
        renderer: Draws them.
        opponents: For each game, its opponents as the user named them.
    """

    def __init__(
        self,
        config: EnvConfig,
        seating: Seating,
        opponent: Policies,
        *,
        is_dealt: bool = False,
        seed: int | None = None,
        dealer: Dealer | None = None,
    ) -> None:
        self.config = config
        self.seating = seating
        self.games = seating.games
        self.stepper = Stepper(self.games, config.num_threads)
        self.seeder = Seeder(self.games, seed)
        self.renderer = Renderer(self.games, config.render_mode, config.reveal)
        self.opponents = [opponent] * len(self.games)
        self.is_dealt = is_dealt
        self.dealer = dealer

    @classmethod
    def undealt(
        cls,
        config: EnvConfig,
        size: int,
        opponent: Policies = SELF_PLAY,
        series: Series | None = None,
    ) -> EnvCore:
        """Make the core of a new env.

        Args:
            config: What the env is made with.
            size: The number of games.
            opponent: Who plays the seats that are no agents, if there are any.
            series: The games that `evaluate` wants played, if it is scoring this env.

        Returns:
            A core that waits for its first reset.
        """
        if series is not None:
            config = _for_scoring(config, series)
        games = config.make_games(check_int("num_envs", size, 1, MAX_GAMES))
        seating = Seating(games)
        if config.seat is not None:
            seating.assign(opponent_players(config, opponent))
        dealer = None if series is None else series.join(seating, opponent)
        return cls(config, seating, opponent, dealer=dealer)

    def forked(self, size: int, seed: int) -> EnvCore:
        """Return a core with `size` worlds of this one's only game, and the same opponents."""
        from krig_env.policies.search.worlds import forked

        mode = self.renderer.mode
        config = replace(
            self.config,
            render_mode=None if mode == "human" else mode,  # imagined games are not for the window
            reveal=self.renderer.reveal,
        )
        games = config.make_games(size, forked(self.games, config.agents[0], size, seed))
        seating = self.seating.copied(games, np.zeros(size, np.int64))
        seating.clear_memories()
        return EnvCore(config, seating, self.opponents[0], is_dealt=True, seed=seed)

    def resample(self, seed: int) -> None:
        """Put a world in place of the only game. The games that follow it stay the same."""
        from krig_env.policies.search.worlds import forked

        self._refuse_if_scored("be resampled; resample a copy.deepcopy of it")
        origin = self.games.history.origin()
        world = forked(self.games, self.config.agents[0], 1, seed)
        world.state["seed"] = origin.seed
        world.state["number"] = origin.number
        self.games.replace_contents(world)
        self.seating.clear_memories()

    def take_up(self, origin: Origin, slots: Ints) -> None:
        """Let the only game be one that has been played so far. Its seed's next games follow it."""
        self.games.start(origin.seed, origin.number, deal=origin.deal, shuffle=origin.shuffle)
        self.games.lay_slots(slots)
        self.seeder = Seeder(self.games, origin.seed)
        self.is_dealt = True
        self.set_opponent(self.opponents[0])  # one with a state catches up

    # Dealing and stepping

    def check_dealt(self) -> None:
        """Refuse to go on before the first reset."""
        if not self.is_dealt:
            raise ResetNeeded(NOT_RUNNING)

    def deal_in(self, options: object, ours: tuple[str, ...] = ("deal",)) -> Piles | None:
        """Check the options of a reset, of which this env has `ours`, and return their deal."""
        deal = check_options(options, ours).get("deal")
        if deal is None:
            return None
        self._refuse_if_scored("be given a deal")
        return check_deal(self.config.rules, deal, from_deck=True)

    def reset(self, seed: int | None, options: Mapping[str, Any] | None = None) -> None:
        """Deal every game: game 0 of a seed that is given, or else the next game."""
        deal = self.deal_in(options)
        self._deal(np.arange(len(self.games)), self._next_games(seed), deal)

    def reset_batch(self, seed: Seeds, options: Mapping[str, Any] | None) -> Bools:
        """Do `reset`, with a list of seeds and "reset_mask" allowed. Return the games dealt."""
        deal = self.deal_in(options, ("deal", "reset_mask"))
        chosen = check_reset_mask(options or {}, len(self.games))
        if not chosen.all():
            self.check_dealt()
        self.games.check_idle()
        next_games = self.seeder.next_games_of(seed) if is_list(seed) else self._next_games(seed)
        self._deal(np.flatnonzero(chosen), next_games, deal)
        return chosen

    def _next_games(self, seed: object) -> tuple[Ints, Ints]:
        self.games.check_idle()
        if seed is not None:
            self.seeder.reseed(seed)
        return self.seeder.next_games()

    def _deal(self, rows: Ints, next_games: tuple[Ints, Ints], deal: Piles | None) -> None:
        seeds, numbers = next_games
        if self.dealer is None:
            self.games.start(seeds[rows], numbers[rows], rows, deal)
        else:
            self.dealer.deal(rows)
        self.is_dealt = True

    def step(self, actions: object, shape: tuple[int, ...]) -> Step:
        """Check that a user's actions are whole numbers in some shape, and step every game."""
        if not self.is_dealt:
            raise ResetNeeded(NOT_RUNNING)
        slots = check_int_array(WANTED_ACTIONS, actions, shape)
        step = self.lay(slots)
        if step.ended and self.dealer is not None:
            self.dealer.finish(np.flatnonzero(~step.active))
        return step

    def lay(self, slots: Ints) -> Step:
        """Ask the Python policies, and then step every game with these slots for the agents."""
        if self.seating.python_seats:
            self.stepper.check_actions(slots)
            self.seating.ask_all()
        return self.stepper.step(slots)

    def restart(self, step: Step, rows: Ints) -> None:
        """Deal the next game in some rows, and write its opening into the arrays of a step."""
        games = self.games
        self._start_next(rows)
        agents = (rows[:, None] * games.num_agents + np.arange(games.num_agents)).ravel()
        step.observations[agents], step.masks[agents] = self.stepper.observe(rows)
        step.ends[agents] = 0
        step.rounds[rows] = 0
        step.wars[rows] = 0

    def restarted(self, step: Step, chosen: Bools) -> Step:
        """Do `restart` for the games of a mask, and return the step."""
        if step.ended:
            self.restart(step, np.flatnonzero(chosen))
        return step

    def deal_next(self, chosen: Bools) -> None:
        """Deal the next game of its sequence where a mask says so."""
        self._start_next(np.flatnonzero(chosen))

    def _start_next(self, rows: Ints) -> None:
        games = self.games
        games.start(games.read("seed", rows), games.read("number", rows) + np.uint64(1), rows)

    def set_opponent(self, opponent: Policies, rows: Ints | None = None) -> None:
        """Seat other opponents in all games, or in `rows`."""
        self._refuse_if_scored("change its opponent")
        self.seating.assign(opponent_players(self.config, opponent), rows)
        for row in range(len(self.games)) if rows is None else rows.tolist():
            self.opponents[row] = opponent

    def _refuse_if_scored(self, action: str) -> None:
        if self.dealer is not None:
            raise KrigValueError(f"an env that is being scored cannot {action}")

    # Looking at the games

    def observe(self, obs_spec: ObservationSpec | None = None) -> tuple[Floats, Ints]:
        """Return the agents' observations, by default of their own kind, and their int8 masks."""
        self.check_dealt()
        return self.stepper.observe(obs_spec=obs_spec)

    def action_masks(self) -> Bools:
        """Return which slots hold a card to lay."""
        _, masks = self.observe(ObservationSpec())
        return masks.view(bool)

    def endings(self) -> Ints:
        """Return how each game stands for each agent, as in `Step.ends`: (games, agents)."""
        is_alive = (self.games.read("alive")[:, None] >> np.array(self.games.agents)) & 1
        return np.where(is_alive, self.games.read("end")[:, None], LOST)

    def info(self, mask: Ints, rounds: int = 0, wars: int = 0, end: int = 0) -> dict[str, Any]:
        """Return one agent's `info`. By default it is that of a game that has just been dealt."""
        info = {"action_mask": mask, "rounds": rounds, "wars": wars, "is_success": end == WON}
        if self.config.numeric_info:
            info["outcome"] = end
        elif end:
            info["end"] = ENDS[end]
        return info

    def state(self, row: int = 0) -> GameState:
        """Return one game with all its cards."""
        self.check_dealt()
        return self.games.game_state(row)

    def states(self) -> tuple[GameState, ...]:
        """Return every game with all its cards."""
        self.check_dealt()
        return tuple(self.games.game_state(row) for row in range(len(self.games)))

    def views(self) -> tuple[View, ...]:
        """Return what each agent knows."""
        from krig_env.policies.view import views_of

        self.check_dealt()
        by_seat = [views_of(self.games, seat, self.config.sort_hand) for seat in self.games.agents]
        return tuple(view for of_game in zip(*by_seat, strict=True) for view in of_game)

    def suggest(self, policy: Policy) -> Ints:
        """Return the action that a policy would take for each agent: (games, agents)."""
        self.check_dealt()
        player = player_for(policy, self.config.rules, env_shows=self.config.obs_spec)
        return asking.suggest(self.games, player)

    def advise(self, adviser: Policy | None) -> Advice:
        """Return advice whose arrays have the axes (games, agents, slots)."""
        from krig_env.policies.advice.advice import Advice
        from krig_env.policies.advice.adviser import Adviser

        self.check_dealt()
        advise_seat = Adviser(adviser, self.config.rules)
        by_seat = [
            advise_seat(self.games, seat, self.config.sort_hand) for seat in self.games.agents
        ]
        stacked = {
            field.name: np.stack([getattr(advice, field.name) for advice in by_seat], axis=1)
            for field in fields(Advice)
        }
        return Advice(**stacked)

    def advice_by_row(self, adviser: Policy | None) -> Advice:
        """Return advice whose arrays have a row for each agent of each game."""
        agents = self.games.num_agents
        games, seats = np.divmod(np.arange(len(self.games) * agents), agents)
        return self.advise(adviser)[games, seats]

    def render(self, row: int, metadata: Mapping[str, Any]) -> Frame:
        """Draw one game, as `Renderer.draw` does."""
        if self.renderer.mode is not None:
            self.check_dealt()
        return self.renderer.draw(row, metadata)

    def html(self) -> str | None:
        """Return the first game for a notebook, or None before the first reset."""
        return self.renderer.html() if self.is_dealt else None

    def close(self) -> None:
        """Close the window and end the threads, if there are any."""
        self.renderer.close()
        self.stepper.close()


def _for_scoring(config: EnvConfig, series: object) -> EnvConfig:
    """Check that an env can play the games of a series, and return the config that it then has."""
    if not isinstance(series, Series):
        raise KrigTypeError(f"series must be what evaluate passes on, not {short_repr(series)}")
    if config.seat is None:
        raise KrigValueError("an env that is being scored cannot have opponent='self'")
    if config.deal is not None:
        raise KrigValueError("an env that is being scored cannot be given a deal")
    # The shaped reward tells of hidden cards, and a wrapper may show it to the agent.
    return replace(config, reward="win")
