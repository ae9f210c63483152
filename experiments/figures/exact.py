"""CFR+ and our self-play PPO on six cards, each scored by OpenSpiel's exploitability."""

import argparse
import sys
import time
from dataclasses import asdict, replace
from types import ModuleType

from matplotlib.figure import Figure
from tqdm import tqdm

from krig_env import Network, Report, Rules, TrainConfig, Training, evaluate, train
from krig_env.cli import Parser, check_int, guarded, number, plots_for, print_table
from krig_env.openspiel import KrigPolicy  # before pyspiel, since it says what to install

# isort: split
import pyspiel

ENTROPIES = 0.05, 0.2  # PPO's entropy bonus: self-play's default, and what six cards need
GAMES = 100_000  # of the best response against the policy
MAX_ROUNDS = 5  # each round takes four times the memory
Curve = list[tuple[float, float]]  # points of (CPU seconds, exploitability)


class Referee:
    """The game in OpenSpiel, with seats taking turns in secret and its whole tree in memory.

    Args:
        rules: The rules of a game that is small enough for that.
    """

    def __init__(self, rules: Rules) -> None:
        simultaneous = {"name": "python_krig", **asdict(rules)}
        turn_based = {"name": "turn_based_simultaneous_game", "game": simultaneous}
        self.game = pyspiel.load_game("cached_tree", {"game": turn_based})
        self.states: dict[str, pyspiel.State] = {}  # one for each information state
        waiting = [self.game.new_initial_state()]
        while waiting:
            state = waiting.pop()
            if state.is_player_node():
                self.states.setdefault(state.information_state_string(), state)
            waiting.extend(state.child(action) for action in state.legal_actions())

    def exploitability(self, network: Network) -> float:
        """Return a network's exact exploitability."""
        policy = KrigPolicy(self.game, network)
        table = {
            key: list(policy.action_probabilities(state).items())
            for key, state in self.states.items()
        }
        return pyspiel.exploitability(self.game, pyspiel.TabularPolicy(table))

    def cfr(self, iterations: int) -> Curve:
        """Run CFR+, and return a point for each power of two and for the last iteration."""
        solver = pyspiel.CFRPlusSolver(self.game)
        seconds = 0.0
        curve = []
        for done in range(1, iterations + 1):
            started = time.process_time()
            solver.evaluate_and_update_policy()
            seconds += time.process_time() - started
            if done.bit_count() == 1 or done == iterations:
                curve.append((seconds, pyspiel.exploitability(self.game, solver.average_policy())))
        return curve


def self_play(config: TrainConfig) -> list[tuple[float, Network]]:
    """Train, and return the CPU seconds and the policy after steps that triple, and at the end."""
    marks = [config.steps / 3**power for power in (4, 3, 2, 1)]
    snapshots: list[tuple[float, Network]] = []
    started = time.process_time()

    def keep_at_marks(training: Training) -> None:
        if marks and training.steps >= marks[0]:
            marks.pop(0)
            snapshots.append((time.process_time() - started, training.policy))

    policy = train(config, progress=keep_at_marks).policy
    snapshots.append((time.process_time() - started, policy))
    return snapshots


def gain(score: float) -> float:
    """Return a best response's score on the scale of exploitability, where an even game is 0."""
    return 2 * score - 1


def draw(plots: ModuleType, curves: dict[str, Curve], found: float, title: str) -> Figure:
    """Return a plot of each method's curve, with a line at what the best response has found."""
    figure = plots.new_figure()
    axes = figure.subplots()
    for colour, (label, curve) in zip(plots.COLOURS, curves.items(), strict=False):
        seconds, exploitabilities = zip(*curve, strict=True)
        axes.plot(seconds, exploitabilities, "o-", color=colour, label=label)
    label = f"the best response to the last {list(curves)[-1]}"
    axes.axhline(found, color=plots.GREY, linestyle="--", linewidth=1, label=label)
    plots.style(axes, title, "CPU seconds spent learning", "exploitability (0 is perfect)")
    axes.set(xscale="log", ylim=(min(0, found), None))
    axes.xaxis.set_major_formatter("{x:g}")
    figure.legend(frameon=False, loc="outside lower center", ncols=2)
    return figure


def print_figures(curves: dict[str, Curve], report: Report, exact: float) -> None:
    """Print each method's last exploitability, and how much of `exact` the responses found."""
    match = report.matches["exploiter"]
    low, high = match.interval
    rows = [[f"exploitability of {name}", f"{curve[-1][1]:.4f}"] for name, curve in curves.items()]
    rows.append(["  2 x exploiter - 1 for that", f"{gain(match.score):.4f}"])
    rows.append(["  its 95% interval", f"{gain(low):.4f} to {gain(high):.4f}"])
    for kind, score in report.replies.items():
        rows.append([f"  of the {kind} reply", f"{gain(score):.4f}"])
    rows.append(["  the share that it finds", f"{gain(match.score) / exact:.0%}"])
    print_table(rows)


def parse_args() -> argparse.Namespace:
    """Read and check the flags."""
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("--max-rounds", type=number, default=4, help="(default: 4)")
    add("--iterations", type=number, default=64, help="of CFR+ (default: 64)")
    add("--steps", type=number, default=1_000_000, help="of PPO (default: 1,000,000)")
    add("--exploit-steps", type=number, default=1_000_000, help="(default: 1,000,000)")
    add("--seed", type=number, default=0, help="(default: 0)")
    add("--plot", default="exact.png", help="(default: exact.png)")
    flags = parser.parse_args()
    check_int("--max-rounds", flags.max_rounds, 1, MAX_ROUNDS)
    check_int("--iterations", flags.iterations, 1, 10**6)
    check_int("--exploit-steps", flags.exploit_steps, 1, 10**12)
    return flags


def main() -> int:
    """Compare the methods. Return 1 if a best response finds more than there is to find."""
    flags = parse_args()
    rules = Rules(ranks=3, suits=2, variant="choose", max_rounds=flags.max_rounds)
    config = TrainConfig(
        opponent="self", rules=rules, steps=flags.steps, seed=flags.seed, n_envs=256, reward="win"
    )
    plots = plots_for(flags)
    train(replace(config, steps=1))  # compiles, outside the time that we take

    with tqdm(total=3 + len(ENTROPIES), unit="part", leave=False, disable=None) as bar:
        referee = Referee(rules)
        bar.update()
        curves = {"CFR+": referee.cfr(flags.iterations)}
        bar.update()
        for entropy in ENTROPIES:
            snapshots = self_play(replace(config, ent_coef=entropy))
            curve = [(seconds, referee.exploitability(policy)) for seconds, policy in snapshots]
            curves[f"PPO, entropy {entropy}"] = curve
            bar.update()
        _, last_policy = snapshots[-1]
        _, exact = curve[-1]
        report = evaluate(
            last_policy, rules, GAMES, flags.seed, exploit=True, exploit_steps=flags.exploit_steps
        )

    match = report.matches["exploiter"]
    title = f"Six cards and at most {flags.max_rounds} rounds, scored by OpenSpiel"
    plots.save(draw(plots, curves, gain(match.score), title), flags.plot)
    print_figures(curves, report, exact)
    if gain(match.interval[0]) > exact:
        print(f"The best response PASSES the exact figure, which is a fault. Wrote {flags.plot}")
        return 1
    print(f"The best response stays within the exact figure. Wrote {flags.plot}")
    return 0


if __name__ == "__main__":
    sys.exit(guarded("exact.py", main))
