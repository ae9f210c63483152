"""What the page of a review shows. The page gets these values as JSON, with names in camelCase.

Every sentence and figure is made in Python, so that the page and the terminal cannot disagree.
"""

from msgspec import Struct


class TableCard(Struct, frozen=True, rename="camel"):
    """A card that a seat has laid in this round.

    Attributes:
        face: What is printed on it.
        face_up: Whether it was laid face up.
        is_new: Whether it was laid in this step's layer, and not earlier in the round.
    """

    face: str
    face_up: bool
    is_new: bool


class SeatRow(Struct, frozen=True, rename="camel"):
    """One seat in one step. What it holds is as it was before the layer was laid.

    Attributes:
        held: How many cards it has.
        out: Whether it was out of the game already.
        hand: The faces of its hand, in the order of the slots.
        laid_slot: The slot that it laid, if it laid one from a hand.
        table: Its cards on the table once the layer is laid.
        pile: The faces of its pile and then its side pile, top first, with spaces between them.
    """

    held: int
    out: bool
    hand: list[str]
    laid_slot: int | None
    table: list[TableCard]
    pile: str


class Option(Struct, frozen=True, rename="camel"):
    """A card that the reviewed seat could have laid. Its figures are in whole percent.

    Attributes:
        name: What a sentence calls the card.
        value: The chance to win after laying it.
        probability: How often the adviser lays it.
    """

    name: str
    value: int
    probability: int


class Choice(Struct, frozen=True, rename="camel"):
    """What the adviser makes of one choice.

    Attributes:
        options: One for each card in the hand.
        better_slot: The slot of a clearly better card, if the choice was a mistake.
    """

    options: list[Option]
    better_slot: int | None


class Step(Struct, frozen=True, rename="camel"):
    """One screen of the page: a layer, or the position after the last one.

    Attributes:
        heading: Its round.
        subheading: Its layer, and the wars since the deal.
        verdict: What the reviewed seat laid, and whether that was good.
        news: What the layer led to, including any seat that went out and the end of the game.
        begins_war: Whether the layer was a tie for the highest card.
        seats: A row for each seat.
        choice: The reviewed seat's choice, if it had one.
        value: The reviewed seat's expected score from 0 to 1, where that is known.
    """

    heading: str
    subheading: str
    verdict: str
    news: str
    begins_war: bool
    seats: list[SeatRow]
    choice: Choice | None
    value: float | None


class Mistake(Struct, frozen=True, rename="camel"):
    """An entry in the list of mistakes.

    Attributes:
        layer: The index of its step.
        text: What the list says.
    """

    layer: int
    text: str


class Content(Struct, frozen=True, rename="camel"):
    """A whole page.

    Attributes:
        title: The record's name.
        summary: How the game went for the seat, and how many mistakes it made.
        seat: The seat that is reviewed.
        adviser: The adviser's name, or None if the seat had nothing to choose.
        hand_size: The most cards in a hand; 0 in the classic game.
        has_jokers: Whether the deck has any.
        war_rule: How a war is fought in this game.
        steps: Step `i` shows the layer that was laid after `i` others. The last shows the end.
        mistakes: The costliest first.
    """

    title: str
    summary: str
    seat: int
    adviser: str | None
    hand_size: int
    has_jokers: bool
    war_rule: str
    steps: list[Step]
    mistakes: list[Mistake]
