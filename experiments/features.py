"""Measure what each field of the "odds" observation is worth: train without it, and compare.

A field is left out by holding the first layer's weights for it at zero, in actor and critic.
"""

import sys
from dataclasses import replace
from statistics import mean

import gymnasium as gym
import torch

import krig_env
from krig_env.cli import Parser, guarded, number

SMALL_AGENT = krig_env.TrainConfig(width=64, batch_size=1024, gae_lambda=0.9)
GROUPS = ["none", "edges", "matchups", "edges,matchups", "worths", "shares", "next_cards", "habits"]


def score_without(columns: list[slice], opponent: str, steps: int, games: int, seed: int) -> float:
    def blind(training: krig_env.Training) -> None:
        networks = training.model.policy.mlp_extractor
        for layer in (networks.policy_net[0], networks.value_net[0]) * (training.steps == 0):
            keep = torch.ones(layer.in_features)
            for field in columns:
                keep[field] = 0
            layer.weight.data *= keep
            layer.weight.register_hook(keep.mul)

    config = replace(SMALL_AGENT, opponent=opponent, steps=steps, seed=seed)
    agent = krig_env.train(config, progress=blind).policy
    standings = krig_env.tournament(config.rules, [agent, opponent], games=games, seed=seed)
    return standings.scores[0][1] or 0.0


def main() -> None:
    parser = Parser(description=__doc__)
    add = parser.add_argument
    add("groups", nargs="*", default=GROUPS, metavar="FIELDS", help="fields with commas, or none")
    add("--opponents", nargs="+", default=["top", "striker"], help="(default: top striker)")
    add("--steps", type=number, default=1_000_000, help="of each run (default: 1,000,000)")
    add("--games", type=number, default=1000, help="that score each run (default: 1,000)")
    add("--seeds", type=number, default=2, help="runs for each figure (default: 2)")
    flags = parser.parse_args()
    fields = gym.make("KrigChoose-v1").get_wrapper_attr("observation_fields")
    if unknown := {name for group in flags.groups for name in group.split(",")} - {*fields, "none"}:
        parser.error(f"there is no field {min(unknown)}: use none, {', '.join(fields)}")
    for group in flags.groups:
        columns = [fields[name] for name in group.split(",") if name != "none"]
        for opponent in flags.opponents:
            budget = opponent, flags.steps, flags.games
            scores = [score_without(columns, *budget, seed) for seed in range(max(flags.seeds, 1))]
            each = ", ".join(f"{score:.1%}" for score in scores)
            print(f"without {group}, against {opponent}: {mean(scores):.1%} ({each})", flush=True)


if __name__ == "__main__":
    sys.exit(guarded("features.py", main))
