"""Runs a game on a screen: shows each layer, and asks the people at the table for their cards."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from krig_env.apps.interactive.live import LiveGame
from krig_env.apps.interactive.tips import Tips
from krig_env.core.scene import Scene
from krig_env.view.screen import AUTO, GO_ON, QUIT, Screen
from krig_env.view.wording import last_words, next_side


class Host:
    """Stands between one game and the screen on which it is played or watched.

    Args:
        game: The game. If no person has a seat in it, it is watched.
        screen: Where to show it.
        names: What the screen calls each seat.
        tips: Where a person's tips come from.
        reveal: Whether to show every card.
    """

    def __init__(
        self,
        game: LiveGame,
        screen: Screen,
        names: Sequence[str],
        tips: Tips,
        reveal: bool = False,
    ) -> None:
        self._game = game
        self._screen = screen
        self._names = names
        self._tips = tips
        self._reveal = reveal
        # People who have left their seats to stand-ins still look at the screen.
        self._onlookers = list(game.people)

    def run(self) -> None:
        """Play until the game is over or somebody quits, and then show how it ended."""
        game = self._game
        with game.saved_on_leaving():
            key = GO_ON
            while key == GO_ON and not game.is_over:
                key = self._ask_people() if self._onlookers else self._show_to_watchers()
                if key == GO_ON:
                    game.lay()
            if key == AUTO:
                game.play_to_end()
        if game.is_over:
            scene = self._shared_scene()
            self._screen.show(scene, self._names)
            self._screen.finish(last_words(scene, game.cycle_length))

    def _show_to_watchers(self) -> str:
        """Show the game for a moment. Return GO_ON, AUTO or QUIT."""
        self._screen.show(self._shared_scene(), self._names)
        key = self._screen.pause()
        if key is not None:
            return key
        # Nobody is looking any more, so the rest matters only to a record.
        return QUIT if self._game.record_path is None else AUTO

    def _ask_people(self) -> str:
        """Get each person's next card. Return GO_ON, QUIT, or AUTO if no person is left."""
        scene = self._shared_scene()
        present = [seat for seat in self._game.people if not scene.seats[seat].out]
        if not present:
            return AUTO
        for seat in present:
            self._game.choose(seat, 0)

        choosers = [seat for seat in present if _has_choice(scene, seat)]
        if not choosers:
            return self._obey(self._go_on_without_choice(scene, present), present)
        for seat in choosers:
            if self._obey(self._ask_for_card(seat), [seat]) == QUIT:
                return QUIT
        return GO_ON

    def _go_on_without_choice(self, scene: Scene, present: list[int]) -> str | None:
        """Show a scene in which no person has a card to choose, and return the key to go on by."""
        self._screen.show(scene, self._names)
        somebody_lays = any(scene.seats[seat].lays for seat in present)
        if self._game.job.rules.slots == 1:  # turning up the cards is all that a person does here
            return self._screen.ask(f"lay {next_side(scene)}" if somebody_lays else "go on")
        if somebody_lays:
            return self._screen.pass_by(f"The last card in hand is laid {next_side(scene)}.")
        return self._screen.pass_by("You lay no card this time.")

    def _ask_for_card(self, seat: int) -> str | None:
        """Show a person's hand, out of the other people's sight, and return the key that it got."""
        name = self._names[seat]
        has_company = len(self._onlookers) > 1
        is_secret = has_company and self._screen.can_hide and not self._reveal
        if is_secret:
            self._screen.show(self._shared_scene(), self._names)
            key = self._screen.ask(f"show the hand of {name}")
            if key in (AUTO, QUIT, None):
                return key

        scene = self._game.games.scene(seat=seat, reveal=self._reveal)
        self._screen.show(scene, self._names, keys_for=seat)
        opening = f"{name}: lay" if has_company else "Lay"
        key = self._screen.ask(
            f"{opening} which card {next_side(scene)}?",
            cards=len(scene.seats[seat].hand),
            tip=partial(self._tips.for_seat, seat),
        )
        if is_secret:
            self._screen.hide()
        return key

    def _obey(self, key: str | None, seats: Sequence[int]) -> str:
        """Do for these seats what a key asks. Return QUIT or GO_ON."""
        if key is None or key == QUIT:
            return QUIT
        for seat in seats:
            if key == AUTO:
                self._game.hand_over(seat)
            elif key != GO_ON:
                self._game.choose(seat, int(key) - 1)
        return GO_ON

    def _shared_scene(self) -> Scene:
        """Return what all who look at the screen may see. Watchers look on with seat 0."""
        viewer = min(self._onlookers, default=0)
        scene = self._game.games.scene(seat=viewer, reveal=self._reveal)
        if len(self._onlookers) > 1 and not self._reveal:
            return _without_secrets(scene)
        return scene


def _has_choice(scene: Scene, seat: int) -> bool:
    return scene.seats[seat].lays and len(scene.seats[seat].hand) > 1


def _without_secrets(scene: Scene) -> Scene:
    """Hide the hands and the face-down cards of a scene."""
    seats = tuple(replace(seat, hand=(None,) * len(seat.hand)) for seat in scene.seats)
    table = tuple(laid if laid.face_up else replace(laid, card=None) for laid in scene.table)
    return replace(scene, seats=seats, table=table)
