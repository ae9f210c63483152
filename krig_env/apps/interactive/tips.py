"""The tip that a person may ask for before laying a card."""

from krig_env.apps.interactive.live import LiveGame
from krig_env.core.errors import KrigValueError
from krig_env.core.rules import check_deal
from krig_env.policies.advice.advice import Advice
from krig_env.policies.advice.adviser import Adviser
from krig_env.policies.contract import Policy
from krig_env.view.cards import card_name, faces
from krig_env.view.wording import percent


class Tips:
    """Gives the advice that a review of the same game would give.

    Args:
        game: The game that is being played.
        adviser: The policy that values the cards. One that does not fit the rules is refused
            at once. The default, the strongest that comes with them, is loaded at the first tip.
    """

    def __init__(self, game: LiveGame, adviser: Policy | None) -> None:
        self._game = game
        self._adviser = None if adviser is None else Adviser(adviser, game.job.rules)

    def for_seat(self, seat: int) -> list[str]:
        """Return a line for each card in a seat's hand, or one that says why there is no tip."""
        job = self._game.job
        try:
            if job.deal is not None:
                check_deal(job.rules, job.deal, from_deck=True)
            if self._adviser is None:
                self._adviser = Adviser(None, job.rules)
        except KrigValueError as error:
            return [f"No tip: {error}."]

        advice = self._adviser(self._game.replayed(), seat)[0]
        scene = self._game.games.scene(seat=seat)
        return [
            f"Key {slot + 1}, the {card_name(face)}: {_value(advice, slot)}; "
            f"{self._adviser.name} lays it {percent(advice.chances[slot])}% of the time"
            for slot, face in enumerate(faces(scene, scene.seats[seat].hand))
        ]


def _value(advice: Advice, slot: int) -> str:
    """Return a slot's chance to win, with its standard error unless that rounds to 0."""
    value = f"{percent(advice.values[slot])}% to win"
    error = percent(advice.errors[slot])
    return f"{value} (give or take {error})" if error else value
