"""Train PPO against a pool: the scripted policies, and its own earlier versions.

A checkpoint is written every 20 s, so the run resumes after a kill at any moment.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback
from training import ENVS, Run, parser_for

import krig_env
from krig_env.cli.flags import INTERRUPTED, guarded
from krig_env.engine import SCRIPTS
from krig_env.files import replacing
from krig_env.formats.runs import SavedPolicy
from krig_env.intervals import share_text

# How many of the games each opponent plays. The strong ones have most to teach.
SCRIPTED = {"top": 8, "random": 8, "highest": 8, "lowest": 8, "saver": 20, "striker": 20}
SCRIPTED["counter"] = 144
VERSIONS = 20  # of itself that a run adds to the pool, evenly spaced


class Pool(BaseCallback):
    """Adds versions to the pool. The newest and one at random share the remaining games."""

    def __init__(self, run: Run, env: Any) -> None:
        super().__init__()
        self.run, self.env, self.folder = run, env, run.folder / "pool"
        self.folder.mkdir(exist_ok=True)
        self.games = np.split(np.arange(ENVS), np.cumsum([*SCRIPTED.values()]))
        for name, games in zip(SCRIPTED, self.games, strict=False):
            env.set_opponent(name, games)
        self.seat_versions()

    def versions(self) -> list[Path]:
        return sorted(self.folder.glob("[0-9]*.zip"))

    def seat_versions(self) -> None:
        if versions := self.versions():
            dice = np.random.default_rng([self.run.flags.seed, len(versions)])
            chosen = versions[-1], versions[dice.integers(len(versions))]
            for path, games in zip(chosen, np.array_split(self.games[-1], 2), strict=True):
                flags = self.run.flags
                about = flags.algorithm, self.run.rules, flags.observation
                self.env.set_opponent(SavedPolicy(str(path), *about, path.read_bytes()), games)

    def _on_rollout_start(self) -> None:
        versions = self.versions()
        due = int(versions[-1].stem) + self.run.flags.steps / VERSIONS if versions else 0
        if self.model.num_timesteps >= due:
            with replacing(self.folder / f"{self.model.num_timesteps:013}.zip") as draft:
                self.model.save(draft)
            self.seat_versions()

    def _on_step(self) -> bool:
        return True


def main() -> int:
    run = Run(parser_for(__doc__, steps=14_000_000, width=128, out="selfplay"))
    print("Setting up. The first run compiles the engine, which takes about 20 s.")
    env = krig_env.sb3_env(ENVS, **run.env)
    # With train.py's epochs and horizon, and fewer games against counter, most seeds lose to it.
    model = run.begin(env, learning_rate=0.0015, n_epochs=4, gae_lambda=0.8)
    if not run.learn(model, Pool(run, env)):
        return INTERRUPTED

    print(f"\nDecided games won, of {run.flags.eval_games:,} unseen deals (95% interval):")
    agent, results = krig_env.load_policy(run.folder), {}
    for name in SCRIPTS:
        results[name] = score = run.score(agent, name)
        won = share_text(score["wins"], score["games"] - score["draws"] - score["capped"])
        print(f"  against {name:8} {won:>24}, {score['capped']:,} capped", flush=True)
    run.content["results"] = results
    run.write()
    print(f"Saved in {run.folder}")
    return 0


if __name__ == "__main__":
    sys.exit(guarded("selfplay.py", main))
