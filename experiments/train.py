"""Train PPO against one opponent, and report how well it plays on deals it has never seen."""

import sys
from pathlib import Path

from training import ENVS, Run, parser_for

import krig_env
from krig_env.cli.flags import INTERRUPTED, guarded
from krig_env.engine import SCRIPTS
from krig_env.errors import KrigValueError
from krig_env.intervals import share_text
from krig_env.policies.names import resolve


def name_or_folder(text: str) -> str:
    """A saved run is stored by its full path, so that run.json works from any folder."""
    if text in SCRIPTS or not Path(text).exists():
        return text
    path = Path(text).resolve()
    return str(path if path.is_dir() else path.parent)


def main() -> int:
    parser = parser_for(__doc__, steps=2_500_000, width=64, out="train")
    text = "a policy or a saved run (default: top)"
    parser.add_argument("--opponent", type=name_or_folder, default="top", help=text)
    run = Run(parser)
    name = run.env["opponent"] = run.flags.opponent
    if name == str(run.folder.resolve()):
        raise KrigValueError(f"{name} is the opponent: choose another --out")
    opponent = resolve(name)

    print("Setting up. The first run compiles the engine, which takes about 20 s.")
    env = krig_env.sb3_env(ENVS, **run.env | {"opponent": opponent})
    model = run.begin(env, learning_rate=0.002)
    if not run.learn(model):
        return INTERRUPTED

    print(f"\nWon against {name}, on {run.flags.eval_games:,} unseen deals (95% interval):")
    scores = {}
    for label in ("agent", *SCRIPTS):
        policy = krig_env.load_policy(run.folder) if label == "agent" else label
        scores[label] = score = run.score(policy, opponent)
        print(f"  {label:8} {share_text(score['wins'], score['games']):>24}", flush=True)
    run.content["results"] = scores.pop("agent") | {"scripted": scores}
    run.write()
    print(f"Saved model.zip, run.json and learning_curve.png in {run.folder}")
    return 0


if __name__ == "__main__":
    sys.exit(guarded("train.py", main))
