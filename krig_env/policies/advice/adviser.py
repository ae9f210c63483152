"""`Adviser`: gives advice, by a critic where one was fitted and by playouts everywhere else."""

import zlib
from collections.abc import Iterator

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import HIGHEST_CARD, Rules
from krig_env.engine import (
    PLAYING,
    Bools,
    Floats,
    Games,
    Ints,
    ObservationSpec,
    decode,
)
from krig_env.policies import asking
from krig_env.policies.advice.advice import Advice
from krig_env.policies.advice.critics import critic_for
from krig_env.policies.advice.waves import MOST_WORLDS, played_out_scores
from krig_env.policies.contract import Policy
from krig_env.policies.names import champion_names
from krig_env.policies.player import Player
from krig_env.policies.players import player_for
from krig_env.policies.search.layer_search import LayerSearch
from krig_env.policies.search.position import Position
from krig_env.policies.turn import Turn

# Policy keys in place of a game's own, so that its seed has no say in advice. The values have
# worlds of their own, or the slots that a search's worlds happen to favour would seem better.
KEY_FOR_PROBABILITIES, KEY_FOR_VALUES = range(2)

CRITIC_WORLDS = 128
CRITIC_ROWS = 32  # games that a critic values at once


class Adviser:
    """Says how a policy would lay a seat's next card, and what each slot is worth.

    It uses only what the seat can know, and changes nothing in a game.

    Args:
        policy: Any policy that has no state, sees no hidden card, and does not search unless it is
            a `Search`. None is the strongest that we have for the rules: "master", else "champion",
            else "counter".
        rules: The rules of the games that it will be asked about.
        most_worlds: A lower limit than the usual on the worlds for one position, to save time.

    Attributes:
        name: The policy's name.

    Raises:
        KrigError: If the rules leave nothing to choose, or the policy cannot advise in them.
    """

    def __init__(self, policy: Policy | None, rules: Rules, most_worlds: int = MOST_WORLDS) -> None:
        if rules.variant == "classic":
            raise KrigValueError("there is nothing to choose in the classic game, and so no advice")
        if policy is None:
            policy = default_adviser(rules)
        self.rules = rules
        self.most_worlds = most_worlds
        self._player = player_for(policy, rules, "adviser")
        self.name = self._player.name
        self._model = self._model_of(self._player)  # how every seat is expected to play
        self._critic = critic_for(self._model, rules)

    def _model_of(self, player: Player) -> Player:
        if player.sees_all:
            raise KrigValueError(f"{self.name} sees all cards, and advice must not")
        if isinstance(player.function, LayerSearch):
            return player_for(player.function.network, self.rules, "adviser")
        if player.state_size:
            raise KrigValueError(
                f"{self.name} has state_size and cannot advise: a world holds no policy's state"
            )
        if player.searches:
            raise KrigValueError(
                f"{self.name} cannot advise, as it would have to search in every layer of hundreds "
                "of games: use a Search, or a policy that does not search"
            )
        return player

    def plays_out(self, games: Games) -> bool:
        """Return whether advice in any of some games needs playouts, which may take seconds."""
        return not self._has_critic(games).all()

    def __call__(self, games: Games, seat: int, sort_hand: bool = False) -> Advice:
        """Advise one seat of each game.

        Args:
            games: The games.
            seat: The seat.
            sort_hand: Whether slots run from its lowest card to its highest, or are as held.

        Returns:
            Advice with a row for each game.
        """
        games.remember(spectator=True)
        tables, masks = games.observe(seat, ObservationSpec())
        held = masks.view(bool)
        hands = decode(self.rules, "table", tables, "hand")
        probabilities, is_sorted = asking.probabilities(
            games, self._player, seat, KEY_FOR_PROBABILITIES
        )
        probabilities = np.where(held, probabilities, 0.0)
        # An empty slot means slot 0.
        probabilities[:, 0] = (1 - probabilities[:, 1:].sum(axis=1)).clip(0)

        order = _sorting_order(hands)
        places = _places(order, held, is_sorted, sort_hand)
        values = np.full(probabilities.shape, np.nan)
        errors = np.full(probabilities.shape, np.nan)
        difference_errors = np.full((*probabilities.shape, self.rules.slots), np.nan)
        for row, scores in self._scores(games, seat, tables, held):
            slots = int(held[row].sum())
            scores = scores[:, places[row, :slots]]
            values[row, :slots] = _mean(scores)
            errors[row, :slots] = _standard_error(scores)
            differences = scores[:, :, None] - scores[:, None, :]
            difference_errors[row, :slots, :slots] = _standard_error(differences)
        return Advice(
            chances=np.take_along_axis(probabilities, places, axis=1),
            values=values,
            errors=errors,
            difference_errors=difference_errors,
            hand=np.take_along_axis(hands, order, axis=1) if sort_hand else hands,
        )

    def _has_critic(self, games: Games) -> Bools:
        if self._critic is None:
            return np.zeros(len(games), bool)
        return self._critic.is_fitted(games)

    def _scores(
        self, games: Games, seat: int, tables: Floats, held: Bools
    ) -> Iterator[tuple[int, Floats]]:
        """Yield each row in which the seat still plays, with its scores by world and slot."""
        is_in = (games.read("alive") >> seat) & 1 == 1
        is_playing = is_in & (games.read("end") == PLAYING)
        has_critic = self._has_critic(games)
        turn = Turn(games, seat, np.arange(len(games)), ObservationSpec(), KEY_FOR_VALUES)
        position = Position.of_turn(turn)

        if self._critic is not None:
            rows = np.flatnonzero(is_playing & has_critic)
            worlds = min(CRITIC_WORLDS, self.most_worlds)
            for start in range(0, len(rows), CRITIC_ROWS):
                some = rows[start : start + CRITIC_ROWS]
                scores = self._critic.scores(position.part(some), worlds)
                yield from zip(some.tolist(), scores, strict=True)
        for row in np.flatnonzero(is_playing & ~has_critic).tolist():
            one = position.part(np.array([row]))
            # With one seed for all, the positions of a layer would share their luck, and their
            # errors would not cancel. The table is what the seat sees, so this gives nothing away.
            seed = zlib.crc32(tables[row].tobytes())
            slots = int(held[row].sum())
            yield row, played_out_scores(one, self._model, slots, self.most_worlds, seed)


def default_adviser(rules: Rules) -> str:
    """Return the name of the strongest policy that comes with the package for some rules."""
    if not champion_names(rules):
        return "counter"
    return "master" if rules.players == 2 else "champion"


def _sorting_order(hands: Ints) -> Ints:
    """Return the slots of each hand from its lowest card to its highest, and empty ones last."""
    return np.where(hands > 0, hands, HIGHEST_CARD + 1).argsort(axis=1, kind="stable")


def _places(order: Ints, held: Bools, is_sorted: bool, wants_sorted: bool) -> Ints:
    """Return, for each slot in the order that is wanted, its place in the adviser's own order."""
    unchanged = np.broadcast_to(np.arange(order.shape[1]), order.shape)
    if is_sorted == wants_sorted:
        return unchanged
    has_choice = held.sum(axis=1, keepdims=True) > 1  # or else only slot 0 counts, in any order
    return np.where(has_choice, order if wants_sorted else order.argsort(axis=1), unchanged)


def _mean(samples: Floats) -> Floats:
    return np.ascontiguousarray(samples).mean(axis=0)


def _standard_error(samples: Floats) -> Floats:
    """Return the standard error of the mean over the first axis."""
    return np.ascontiguousarray(samples).std(axis=0, ddof=1) / np.sqrt(len(samples))
