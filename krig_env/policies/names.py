"""From a name or a path to the policy that it stands for."""

import os
from os import PathLike
from pathlib import Path
from typing import Any

from krig_env.checks import brief, is_list
from krig_env.engine import SCRIPTS
from krig_env.errors import KrigFileNotFoundError, KrigValueError
from krig_env.files import Where
from krig_env.formats.runs import SavedPolicy, read_run, rules_of


def load_policy(run: Where) -> SavedPolicy:
    """A saved run as an opponent. Loading runs pickled code: load only runs that you trust."""
    folder = Path(run)
    if folder.name in ("model.zip", "run.json") and not folder.is_dir():
        folder = folder.parent
    content, model = read_run(folder), folder / "model.zip"
    if not model.is_file():
        raise KrigFileNotFoundError(
            f"{folder} is damaged, or was never trained: it has no model.zip"
        )
    observation = content["env"].get("observation", "table")
    rules = rules_of(content)
    return SavedPolicy(str(model), content["algorithm"], rules, observation, model.read_bytes())


def resolve(policy: Any) -> Any:
    """Load a policy that is given as the path of a saved run, or each such in a list."""
    if is_list(policy):
        return [*map(resolve, policy)]
    if not isinstance(policy, str | PathLike) or (isinstance(policy, str) and policy in SCRIPTS):
        return policy
    if policy == "human" and not os.path.exists(policy):
        return policy
    if not policy or not os.path.exists(policy):
        raise KrigValueError(
            f"there is no policy {brief(str(policy))}: use one of {', '.join(SCRIPTS)}, "
            "or the folder of a saved run"
        )
    return load_policy(policy)
