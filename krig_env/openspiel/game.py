"""`KrigGame`: the rules, as OpenSpiel describes a game."""

from collections.abc import Mapping
from dataclasses import asdict

import pyspiel

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import MAX_PLAYERS, Rules, rules_from
from krig_env.openspiel.observer import Observer, has_information_tensor, longest_round
from krig_env.openspiel.state import KrigState

NAME = "python_krig"
MAX_GAME_LENGTH = 2**26  # wrappers multiply it, and the product must fit in 31 bits


def game_type(has_tensor: bool) -> pyspiel.GameType:
    """Return OpenSpiel's description of the game, with or without information-state tensors."""
    return pyspiel.GameType(
        short_name=NAME,
        long_name="Krig (the card game War)",
        dynamics=pyspiel.GameType.Dynamics.SIMULTANEOUS,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=MAX_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=has_tensor,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=asdict(Rules()),
    )


class KrigGame(pyspiel.Game):  # type: ignore[misc]
    """The game that `pyspiel.load_game("python_krig", {"variant": "choose", ...})` makes.

    Args:
        params: Any of the fields of `Rules`.

    Attributes:
        rules: Those rules.
    """

    def __init__(self, params: Mapping[str, int | str] | None = None) -> None:
        rules = rules_from(params or {})
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.slots,
            max_chance_outcomes=max(rules.deck) + 1,
            num_players=rules.players,
            min_utility=-1 / (rules.players - 1),
            max_utility=1.0,
            utility_sum=0.0,
            # This bounds chance's draws too, so the deal counts as a round.
            max_game_length=min((rules.max_rounds + 1) * longest_round(rules), MAX_GAME_LENGTH),
        )
        super().__init__(game_type(has_information_tensor(rules)), info, dict(params or {}))
        self.rules = rules

    def __reduce__(self) -> tuple[type["KrigGame"], tuple[dict[str, int | str]]]:
        return KrigGame, (self.get_parameters(),)  # OpenSpiel's own would lose our attributes

    def new_initial_state(self) -> KrigState:
        """Return the state before the deal."""
        return KrigState(self)

    def make_py_observer(
        self,
        kind: pyspiel.IIGObservationType | None = None,
        params: Mapping[str, object] | None = None,
    ) -> Observer | None:
        """Make an observer of what one seat knows.

        Args:
            kind: What to observe. None is the seat's observation, without perfect recall.
            params: Must be empty.

        Returns:
            The observer, or None for any kind but the public cards with one seat's private ones.
        """
        if params:
            raise KrigValueError(f"the observers of {NAME} take no parameters, not {params}")
        if not kind:
            return Observer(self.rules, perfect_recall=False)
        if kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return Observer(self.rules, kind.perfect_recall)
        return None
