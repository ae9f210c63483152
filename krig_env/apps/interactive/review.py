"""`review`: a recorded game, with what an adviser makes of each of one seat's choices."""

from __future__ import annotations

import sys
from dataclasses import InitVar, dataclass
from pathlib import Path

from tqdm import tqdm

from krig_env.apps.interactive.commentary import Commentary
from krig_env.apps.interactive.cycle import cycle_length_of
from krig_env.apps.interactive.history import History
from krig_env.apps.interactive.moves import Move, judge, mistakes_among, noise_limit
from krig_env.core.checks import check_int
from krig_env.core.files import Where, check_writable, replacing
from krig_env.core.rules import check_deal
from krig_env.formats.records import Record, load_record, replay, rules_of
from krig_env.policies.advice.adviser import Adviser
from krig_env.policies.contract import Policy
from krig_env.view.review_page.assemble import framed_page, whole_page
from krig_env.view.review_page.content import Content
from krig_env.view.table import Rows, Tabulated
from krig_env.view.wording import counted, percent

MAX_LAYERS = 100_000
PAGE_SUFFIXES = (".html", ".htm")
LISTED_MISTAKES = 5  # in the printed table
MANY_CHOICES = 1_000  # even a critic needs some seconds for more


@dataclass(frozen=True)
class Review(Tabulated):
    """One seat's choices in a game, each judged by what the seat could know at the time.

    It prints as a table of the costliest mistakes, and a notebook shows it as its page.

    Attributes:
        record: The path of the game's record.
        seat: The seat that is reviewed.
        adviser: The adviser's name, or None if the rules leave nothing to choose.
        score: The seat's share of the game's point, or None if it is still playing.
        total_loss: The sum of its mistakes' losses.
        moves: Every choice that it had, in the order of play.
    """

    record: str
    seat: int
    adviser: str | None
    score: float | None
    total_loss: float
    moves: list[Move]
    content: InitVar[Content]

    def __post_init__(self, content: Content) -> None:
        # The page's content is no field, so that `asdict` and `--json` leave it out.
        self._content: Content
        object.__setattr__(self, "_content", content)

    def costliest(self, count: int = LISTED_MISTAKES) -> list[Move]:
        """Return the worst mistakes.

        Args:
            count: The most to return.

        Returns:
            The moves that are mistakes, the costliest first. There may be none.
        """
        return mistakes_among(self.moves)[:count]

    def save(self, path: Where) -> None:
        """Write the review as one web page, which needs no server and no network.

        Args:
            path: The file to write. Its name must end in .html or .htm.
        """
        with replacing(check_writable(path, PAGE_SUFFIXES)) as draft:
            draft.write_text(whole_page(self._content), encoding="utf-8")

    def _repr_html_(self) -> str:
        return framed_page(self._content)

    def _title(self) -> str:
        title = f"{self._content.title}: {self._content.summary}"
        if len(self._content.mistakes) > LISTED_MISTAKES:
            title += f" These {LISTED_MISTAKES} cost most:"
        return title

    def _rows(self) -> Rows:
        rows = [self._row(move) for move in self.costliest()]
        if not rows:
            return []
        return [["", "layer", "hand", "laid", "to win", "better", "to win", "points lost"], *rows]

    def _row(self, move: Move) -> list[str]:
        hand = self._content.steps[move.layer].seats[self.seat].hand
        return [
            f"round {move.round:,}",
            f"{move.layer:,}",
            " ".join(hand),
            hand[move.slot],
            f"{percent(move.values[move.slot])}%",
            hand[move.better],
            f"{percent(move.values[move.better])}%",
            str(move.points),
        ]


def review(
    record: Where, seat: int = 0, adviser: Policy | None = None, *, quiet: bool = False
) -> Review:
    """Judge each choice of one seat in a recorded game.

    Args:
        record: The path of a record of up to 100,000 layers.
        seat: The seat whose choices are judged.
        adviser: The policy that values the cards, as in `advise`. The default is the strongest
            that comes with the record's rules.
        quiet: Whether to print nothing. By default, a review that will take long says so on
            standard error, and shows a progress bar there.

    Returns:
        The review. In the classic game it has no moves, and its page charts the piles.

    Raises:
        KrigError: The record is damaged or too long, or the adviser does not fit its rules.

    Examples:
        >>> found = krig_env.review("game.json", seat=1)
        >>> rounds = [move.round for move in found.costliest()]
        >>> found.save("game.html")
    """
    saved = load_record(record, MAX_LAYERS)
    rules = rules_of(saved)
    seat = check_int("seat", seat, 0, rules.players - 1)
    advise = None
    if rules.slots > 1 or adviser is not None:
        advise = Adviser(adviser, rules)
        if saved["deal"] is not None:
            check_deal(rules, saved["deal"], from_deck=True)

    history = History(
        scenes=[games.scene(reveal=True) for games in replay(saved)],
        slots=saved["slots"],
        cycle_length=cycle_length_of(saved),
    )
    moves = [] if advise is None else _judge_choices(saved, history, seat, advise, quiet)
    name = None if advise is None else advise.name
    return Review(
        record=str(record),
        seat=seat,
        adviser=name,
        score=history.score(seat),
        total_loss=sum((move.loss for move in moves if move.is_mistake), start=0.0),
        moves=moves,
        content=Commentary(history, rules, seat, moves, name).content(Path(record).name),
    )


def _judge_choices(
    record: Record, history: History, seat: int, advise: Adviser, quiet: bool
) -> list[Move]:
    """Replay the game, and ask the adviser wherever the seat had a choice."""
    choices = history.choices(seat)
    comparisons = sum(len(history.scenes[layer].seats[seat].hand) - 1 for layer in choices)
    limit = noise_limit(comparisons)

    warning = None if quiet else _warning_if_long(record, choices, advise)
    if warning is not None:
        print(warning, file=sys.stderr)

    moves = []
    with tqdm(total=len(choices), unit="choice", mininterval=1, disable=warning is None) as bar:
        for layer, games in enumerate(replay(record)):
            if layer in choices:
                move = judge(
                    advise(games, seat)[0],
                    choices[layer],
                    round_number=history.round_of(layer),
                    layer=layer,
                    limit=limit,
                    played_out=advise.plays_out(games),
                )
                moves.append(move)
                bar.update()
    return moves


def _warning_if_long(record: Record, choices: dict[int, int], advise: Adviser) -> str | None:
    """Return a line that says why the review will take long, or None if it will not."""
    played_out = 0
    for layer, games in enumerate(replay(record)):
        if layer in choices and advise.plays_out(games):
            played_out += 1
    if played_out:
        return (
            f"This review takes a while: {counted(played_out, 'choice')} must be valued by playing "
            "games to their end, which can take some seconds for each."
        )
    if len(choices) > MANY_CHOICES:
        return f"This review takes a while: it values {len(choices):,} choices."
    return None
