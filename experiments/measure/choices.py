"""Show how a policy plays: which of three different cards it lays, in each kind of moment."""

import sys

import gymnasium as gym
import numpy as np

import krig_env
from krig_env.cli import Parser, check_int, guarded, number, print_table

GAMES = 500
MIDDLE = 1  # slots of a sorted hand
HIGHEST = 2


def watch(
    policy: krig_env.Network, opponent: str, steps: int
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Let a policy play, and note what it saw and how it chose.

    Args:
        policy: A network that gives probabilities.
        opponent: The name of the other seat's policy.
        steps: How many steps to play in each of `GAMES` envs.

    Returns:
        The observation's fields by name, and the slots' probabilities, with a row for each step.
    """
    envs = gym.make_vec("KrigChoose-v1", GAMES, opponent=opponent, observation=policy.observation)
    rng = np.random.default_rng(0)
    observations, info = envs.reset(seed=0)
    all_observations = []
    all_probabilities = []
    for _ in range(steps):
        probabilities = policy(observations, info["action_mask"])
        all_observations.append(observations)
        all_probabilities.append(probabilities)
        thresholds = probabilities.cumsum(axis=1)[:, :-1]
        slots = (rng.random((GAMES, 1)) > thresholds).sum(axis=1)
        observations, _, _, _, info = envs.step(slots)

    stacked = np.concatenate(all_observations)
    places = envs.get_attr("observation_fields")[0]  # type: ignore[attr-defined]
    fields = {name: stacked[:, place] for name, place in places.items()}
    return fields, np.concatenate(all_probabilities)


def moments_in(fields: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return a mask of the steps for each kind of moment, by its label in the table."""
    face_down = fields["face_down"][:, 0] > 0
    war = fields["war_depth"][:, 0] > 0
    edges = fields["edges"].reshape(-1, 3, 3)[:, :, -1]  # of each slot over their highest card
    sure_win = edges[:, HIGHEST] == 1
    sure_loss = edges[:, HIGHEST] == -1
    needs_highest = (edges[:, MIDDLE] < 0) & (edges[:, HIGHEST] > 0)
    return {
        "opening a round": ~war,
        "  when its highest surely beats all their cards": ~war & sure_win,
        "  when their highest surely beats all its cards": ~war & sure_loss,
        "  when its highest is an ace": ~war & (fields["hand"][:, HIGHEST] == 1),
        "face down in a war": face_down,
        "  when it needs its highest to win": face_down & needs_highest,
        "  when even its highest would lose": face_down & sure_loss,
        "face up in a war": war & ~face_down,
    }


def main() -> None:
    """Print the share of each slot in each kind of moment."""
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("policy", nargs="?", default="champion", help="a trained one (default: champion)")
    add("--opponent", default="champion", help="(default: champion)")
    add("--steps", type=number, default=1000, help=f"of each of {GAMES} games (default: 1,000)")
    flags = parser.parse_args()
    steps = check_int("--steps", flags.steps, 1, 10_000)
    policy = krig_env.load_policy(flags.policy, deterministic=False)
    if not isinstance(policy, krig_env.Network):
        parser.error("the policy must be a trained network")
    if policy.observation not in ("odds", "outlook") or not policy.sort_hand:
        parser.error("the policy must have been trained on a sorted hand, and odds or outlook")
    policy.check_rules(krig_env.Rules(variant="choose"))

    fields, probabilities = watch(policy, flags.opponent, steps)
    all_different = (np.diff(fields["hand"]) > 0).all(axis=1)
    rows = [["", "lowest", "middle", "highest", "moments"]]
    for label, moment in moments_in(fields).items():
        chosen = probabilities[moment & all_different]
        if len(chosen):
            shares = [f"{share:.0%}" for share in chosen.mean(axis=0)]
            rows.append([label, *shares, f"{len(chosen):,}"])
    print_table(rows)


if __name__ == "__main__":
    sys.exit(guarded("choices.py", main))
