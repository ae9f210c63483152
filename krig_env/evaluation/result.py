"""`Result`: how one game went."""

from dataclasses import InitVar, dataclass

from krig_env.core.scene import Scene
from krig_env.engine import Games
from krig_env.view.notebook import scene_html
from krig_env.view.table import Rows, Tabulated


@dataclass(frozen=True)
class Result(Tabulated):
    """How one game went. It prints as a table, and a notebook shows its last position too.

    Attributes:
        end: "won", "draw", "cycle" or "cap"; None if a person left in mid-game.
        winner: The seat that won, if one did.
        rounds: How many rounds were begun.
        wars: How many ties for the highest card there were.
        cycle_length: The rounds between two equal positions, if the end is "cycle".
        piles: Each seat's cards at the end, top first: its hand, its pile and its side pile.
    """

    end: str | None
    winner: int | None
    rounds: int
    wars: int
    cycle_length: int | None
    piles: list[list[int]]
    last_scene: InitVar[Scene | None] = None

    def __post_init__(self, last_scene: Scene | None) -> None:
        # The scene is no field, so that `asdict`, `==` and `--json` leave it out.
        self._scene: Scene | None
        object.__setattr__(self, "_scene", last_scene)

    def _title(self) -> str:
        return {
            "won": f"Seat {self.winner} won",
            "draw": "A draw",
            "cycle": f"Endless: the piles come back every {self.cycle_length} rounds",
            "cap": "Stopped at max_rounds",
            None: "Left in mid-game",
        }[self.end]

    def _rows(self) -> Rows:
        rows = [["rounds", f"{self.rounds:,}"], ["wars", f"{self.wars:,}"]]
        for seat, pile in enumerate(self.piles):
            rows.append([f"cards of seat {seat}", str(len(pile))])
        return rows

    def _repr_html_(self) -> str:
        picture = "" if self._scene is None else scene_html(self._scene)
        return picture + super()._repr_html_()


def result_of(games: Games, cycle_length: int | None) -> Result:
    """Return how the first game of a batch stands, given the cycle that it stopped at, if any."""
    scene = games.scene(reveal=True)
    return Result(
        end=scene.end if cycle_length is None else "cycle",
        winner=scene.taker if scene.end == "won" else None,
        rounds=scene.rounds,
        wars=scene.wars,
        cycle_length=cycle_length,
        piles=games.piles(),
        last_scene=scene,
    )
