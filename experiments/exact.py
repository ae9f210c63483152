"""CFR+ and our self-play PPO on six cards, each scored by OpenSpiel's exploitability."""

import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from tqdm import tqdm

from krig_env import Network, Rules, TrainConfig, evaluate, train
from krig_env.cli import Parser, check_int, guarded, number, plots_for, print_table

ENTROPIES = 0.05, 0.2  # PPO's entropy bonus: self-play's default, and what six cards need
GAMES = 100_000  # of the exploiter against the policy


class Referee:
    """The game in OpenSpiel, with seats taking turns in secret and its whole tree in memory."""

    def __init__(self, rules: Rules) -> None:
        import krig_env.openspiel  # first, since it says what to install

        # isort: split
        import pyspiel

        self.spiel, self.wrap = pyspiel, krig_env.openspiel.KrigPolicy
        krig = {"name": "python_krig", **asdict(rules)}
        turns = {"name": "turn_based_simultaneous_game", "game": krig}
        self.game = pyspiel.load_game("cached_tree", {"game": turns})
        self.turns: dict[str, pyspiel.State] = {}  # a state for each information state
        waiting = [self.game.new_initial_state()]
        while waiting:
            state = waiting.pop()
            if state.is_player_node():
                self.turns.setdefault(state.information_state_string(), state)
            waiting += map(state.child, state.legal_actions())

    def score(self, network: Network) -> float:
        policy = self.wrap(self.game, network)
        table = {
            key: [*policy.action_probabilities(one).items()] for key, one in self.turns.items()
        }
        return self.spiel.exploitability(self.game, self.spiel.TabularPolicy(table))

    def cfr(self, iterations: int) -> Iterator[tuple[float, float]]:
        solver, spent = self.spiel.CFRPlusSolver(self.game), 0.0
        for done in range(1, iterations + 1):
            start = time.process_time()
            solver.evaluate_and_update_policy()
            spent += time.process_time() - start
            if done.bit_count() == 1 or done == iterations:
                yield spent, self.spiel.exploitability(self.game, solver.average_policy())


def self_play(config: TrainConfig) -> list[tuple[float, Network]]:
    """The CPU seconds and the policy after steps that triple, and at the end."""
    marks, start = config.steps / 3.0 ** np.arange(4, 0, -1), time.process_time()
    snapshots: list[tuple[float, Network]] = []

    def keep(steps: int, policy: Network) -> None:
        if len(snapshots) < (marks <= steps).sum():
            snapshots.append((time.process_time() - start, policy))

    policy = train(config, progress=lambda now: keep(now.steps, now.policy)).policy
    return [*snapshots, (time.process_time() - start, policy)]


def draw(plots: Any, curves: dict[str, list], found: float, title: str) -> Any:
    """Points of (CPU seconds, exploitability) for each method, and what the reply has found."""
    axes = (figure := plots.new_figure()).subplots()
    for colour, (label, points) in zip(plots.COLOURS, curves.items(), strict=False):
        axes.plot(*zip(*points, strict=True), "o-", color=colour, label=label)
    label = f"the best reply to the last {[*curves][-1]}"
    axes.axhline(found, color=plots.GREY, linestyle="--", linewidth=1, label=label)
    plots.style(axes, title, "CPU seconds spent learning", "exploitability (0 is perfect)")
    axes.set(xscale="log", ylim=(min(0, found), None))
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    return figure


def main() -> int:
    parser = Parser(description=__doc__)
    defaults = {"max-rounds": 4, "iterations": 64, "steps": 1_000_000, "exploit-steps": 1_000_000}
    for name, default in (defaults | {"seed": 0}).items():
        parser.add_argument(
            f"--{name}", type=number, default=default, help=f"(default: {default:,})"
        )
    parser.add_argument("--plot", default="exact.png", help="(default: exact.png)")
    flags = parser.parse_args()
    rounds = check_int(
        "--max-rounds", flags.max_rounds, 1, 5
    )  # each one takes four times the memory
    rules = Rules(ranks=3, suits=2, variant="choose", max_rounds=rounds)
    config = TrainConfig(
        opponent="self", rules=rules, steps=flags.steps, seed=flags.seed, n_envs=256, reward="win"
    )
    iterations = check_int("--iterations", flags.iterations, 1, 10**6)
    check_int("--exploit-steps", flags.exploit_steps, 1, 10**12)
    plots = plots_for(flags)
    train(replace(config, steps=1))  # compiles, outside the time that we take

    with tqdm(total=3 + len(ENTROPIES), unit="part", leave=False, disable=None) as bar:
        referee = Referee(rules)
        bar.update()
        curves = {"CFR+": [*referee.cfr(iterations)]}
        bar.update()
        for entropy in ENTROPIES:
            name, snapshots = (
                f"PPO, entropy {entropy}",
                self_play(replace(config, ent_coef=entropy)),
            )
            curves[name] = [(seconds, referee.score(policy)) for seconds, policy in snapshots]
            bar.update()
        report = evaluate(
            snapshots[-1][1], rules, GAMES, flags.seed, True, exploit_steps=flags.exploit_steps
        )
    reply = report.matches["exploiter"]
    found, low, high = (2 * score - 1 for score in (reply.score, *reply.interval))

    title = f"Six cards and at most {rounds} rounds, scored by OpenSpiel"
    plots.save(draw(plots, curves, found, title), flags.plot)
    rows = [[f"exploitability of {one}", f"{curve[-1][1]:.4f}"] for one, curve in curves.items()]
    rows.append(["  2 x exploiter - 1 for that", f"{found:.4f}"])
    rows.append(["  its 95% interval", f"{low:.4f} to {high:.4f}"])
    rows += [
        [f"  of the {kind} reply", f"{2 * one - 1:.4f}"] for kind, one in report.replies.items()
    ]
    print_table([*rows, ["  the share that it finds", f"{found / curves[name][-1][1]:.0%}"]])
    holds = low <= curves[name][-1][1]
    verdict = "stays within" if holds else "PASSES, which it cannot rightly do,"
    print(f"The best reply {verdict} the exact figure. Wrote {flags.plot}")
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(guarded("exact.py", main))
