"""Puts a reviewed game into words and figures: the content of its page, and its summary."""

from krig_env.apps.interactive.history import History
from krig_env.apps.interactive.moves import Move, mistakes_among
from krig_env.core.checks import printable
from krig_env.core.rules import Rules
from krig_env.core.scene import Scene
from krig_env.view.cards import card_name, cards_held, faces
from krig_env.view.review_page.content import (
    Choice,
    Content,
    Mistake,
    Option,
    SeatRow,
    Step,
    TableCard,
)
from krig_env.view.wording import (
    about_a_war,
    counted,
    departures,
    ending,
    is_at_war,
    next_side,
    percent,
    seat_names,
)

# Why a card with a higher figure does not make a choice a mistake, for each `Move.doubt`.
DOUBTS = {
    "small": "before rounding, the gap is under one point",
    "noise": "the gap is within the estimates' noise",
    "critic": "the adviser would lay it too, and its estimates can be off",
}


class Commentary:
    """Tells one seat's game.

    Args:
        history: The game.
        rules: Its rules.
        seat: The seat that is reviewed, which the page calls "you".
        moves: Its choices.
        adviser: The name of the adviser that judged them.
    """

    def __init__(
        self, history: History, rules: Rules, seat: int, moves: list[Move], adviser: str | None
    ) -> None:
        self._history = history
        self._rules = rules
        self._seat = seat
        self._moves = {move.layer: move for move in moves}
        self._mistakes = mistakes_among(moves)
        self._adviser = printable(adviser) if adviser and moves else None
        self._names = seat_names(history.scenes[0])

    def content(self, title: str) -> Content:
        """Return all that the page shows.

        Args:
            title: The record's name.

        Returns:
            The content, with a step for each layer and one for the end.
        """
        steps = [self._step(layer) for layer in range(self._history.layers)]
        rules = self._rules
        return Content(
            title=printable(title),
            summary=self._summary(),
            seat=self._seat,
            adviser=self._adviser,
            hand_size=rules.hand if rules.variant == "choose" else 0,
            has_jokers=rules.jokers > 0,
            war_rule=about_a_war(rules),
            steps=[*steps, self._last_step()],
            mistakes=[self._list_entry(move) for move in self._mistakes],
        )

    def _summary(self) -> str:
        """Say how the game ended for the seat and for the others, and what the adviser finds."""
        sentences = [self._outcome()]
        is_out = self._history.scenes[-1].seats[self._seat].out
        if is_out and self._rules.players > 2:
            sentences.append(self._outcome_for_the_rest())
        sentences.append(self._findings())
        return " ".join(f"{sentence}." for sentence in sentences)

    def _outcome_for_the_rest(self) -> str:
        """Say how the game ended after the seat went out."""
        history = self._history
        last = history.scenes[-1]
        if last.end == "won" and last.taker is not None:
            return f"{self._names[last.taker]} won in round {last.rounds:,}"
        return ending(last, self._names, history.cycle_length).removesuffix(".")

    def _outcome(self) -> str:
        """Say how the game ended for the seat."""
        history = self._history
        name = self._names[self._seat]
        last = history.scenes[-1]
        if (layer := history.last_layer_of(self._seat)) is not None:
            lost = f"{name} lost in round {history.round_of(layer):,}"
            if is_at_war(history.scenes[layer], history.scenes[layer + 1]):
                return f"{lost}, for want of a card in a war"
            return lost
        if history.cycle_length is not None:
            cycle = counted(history.cycle_length, "round")
            return f"{name} is in an endless game, whose piles come back every {cycle}"
        rounds = counted(last.rounds, "round")
        return {
            "won": f"{name} won in round {last.rounds:,}",
            "draw": f"{name} shared a draw in round {last.rounds:,}",
            "cap": f"{name} was still in at the limit of {rounds}",
            None: f"{name} has not finished: the record stops after {rounds}",
        }[last.end]

    def _findings(self) -> str:
        """Say how many of the seat's choices were mistakes."""
        if not self._moves:
            return "It had nothing to choose"
        mistakes = counted(len(self._mistakes), "mistake") if self._mistakes else "no mistakes"
        choices = counted(len(self._moves), "choice")
        return f"The adviser, {self._adviser}, finds {mistakes} in {choices}"

    def _step(self, layer: int) -> Step:
        """Show a layer: the hands that it was laid from, and the table that it made."""
        before = self._history.scenes[layer]
        after = self._history.scenes[layer + 1]
        move = self._moves.get(layer)
        if move is not None:
            value = move.values[move.slot]
        elif before.seats[self._seat].out:
            value = 0.0
        else:
            value = None
        return Step(
            heading=f"Round {after.rounds:,}",
            subheading=f"layer {layer:,} · {counted(after.wars, 'war')} this game",
            verdict=self._verdict(layer),
            news=" ".join(self._news(layer)),
            begins_war=after.wars > before.wars,
            seats=[
                self._seat_row(layer, seat, _table_cards(before, after, seat))
                for seat in range(len(before.seats))
            ],
            choice=None if move is None else self._choice(move),
            value=value,
        )

    def _last_step(self) -> Step:
        """Show the position after the last layer."""
        history = self._history
        last = history.scenes[-1]
        return Step(
            heading=f"After round {last.rounds:,}" if last.rounds else "The deal",
            subheading=f"{counted(last.wars, 'war')} this game",
            verdict=f"{self._outcome()}.",
            news=ending(last, self._names, history.cycle_length),
            begins_war=False,
            seats=[self._seat_row(history.layers, seat, []) for seat in range(len(last.seats))],
            choice=None,
            value=history.score(self._seat),
        )

    def _seat_row(self, layer: int, seat: int, table: list[TableCard]) -> SeatRow:
        scene = self._history.scenes[layer]
        holdings = scene.seats[seat]
        return SeatRow(
            held=cards_held(holdings),
            out=holdings.out,
            hand=faces(scene, holdings.hand),
            laid_slot=self._history.slot_laid(seat, layer),
            table=table,
            pile=" ".join(faces(scene, holdings.pile + holdings.side)),
        )

    def _news(self, layer: int) -> list[str]:
        """Say what a layer led to, in the order in which it happened."""
        history = self._history
        before = history.scenes[layer]
        after = history.scenes[layer + 1]
        sentences = []
        if after.wars > before.wars:
            sentences.append("A tie: war!")

        taking = []
        if after.taker is not None:
            taking.append(f"{self._names[after.taker]} took {counted(len(after.table), 'card')}.")
        if is_at_war(before, after):
            sentences += departures(before, after, self._names) + taking
        else:
            sentences += taking + departures(before, after, self._names)

        if layer + 1 == history.layers:
            sentences.append(ending(after, self._names, history.cycle_length))
        elif after.taker is None:
            sentences.append(f"The next card goes {next_side(after)}.")
        return sentences

    def _verdict(self, layer: int) -> str:
        """Say what the seat laid in a layer, and whether another card was better."""
        before = self._history.scenes[layer]
        if before.seats[self._seat].out:
            return "You are out of the game."
        slot = self._history.slot_laid(self._seat, layer)
        if slot is None:
            return self._why_no_card(layer)

        cards = self._card_names(layer)
        laid = f"You laid the {cards[slot]}"
        if before.next_is_down:
            laid += " face down"
        move = self._moves.get(layer)
        if move is None:
            return f"{laid}, the only card in your hand."
        value = percent(move.values[slot])
        best = percent(move.values[move.better])
        if move.is_mistake:
            return f"{laid}. The {cards[move.better]} was better: {best}% to win, against {value}%."
        if move.doubt is None or move.points == 0:
            return f"{laid}: {value}% to win. No card was better."
        other = f"The {cards[move.better]} shows {best}%, but yours is no mistake"
        return f"{laid}: {value}% to win. {other}: {DOUBTS[move.doubt]}."

    def _why_no_card(self, layer: int) -> str:
        """Say why the seat, which is still in, laid no card from a hand in a layer."""
        if self._history.scenes[layer].seats[self._seat].lays:
            return "You laid the top card of your pile."
        tied = self._history.tied_before(layer)
        # If all who tied are out, the other seats have taken the war over.
        if self._rules.war == "tied" and tied and self._seat not in tied:
            return "You laid no card: only the seats that tied fight this war."
        return "You laid no card: your last one is kept to be laid face up."

    def _choice(self, move: Move) -> Choice:
        options = [
            Option(name, value=percent(move.values[slot]), probability=percent(move.chances[slot]))
            for slot, name in enumerate(self._card_names(move.layer))
        ]
        return Choice(options, better_slot=move.better if move.is_mistake else None)

    def _list_entry(self, move: Move) -> Mistake:
        cards = self._card_names(move.layer)
        text = (
            f"Round {move.round:,}: the {cards[move.slot]}, not the {cards[move.better]}, "
            f"cost {counted(move.points, 'point')}"
        )
        return Mistake(move.layer, text)

    def _card_names(self, layer: int) -> list[str]:
        """Return what a sentence calls each card in the seat's hand before a layer."""
        scene = self._history.scenes[layer]
        return [card_name(face) for face in faces(scene, scene.seats[self._seat].hand)]


def _table_cards(before: Scene, after: Scene, seat: int) -> list[TableCard]:
    """Return what a seat has on the table after the layer between two scenes."""
    own = [laid for laid in after.table if laid.seat == seat]
    shown = faces(after, [laid.card for laid in own])
    return [
        TableCard(face, laid.face_up, is_new=before.seats[seat].lays and laid is own[-1])
        for face, laid in zip(shown, own, strict=True)
    ]
