"""The registered ids. `import krig_env` loads this file alone, so it imports none of the engine."""

import copy
from typing import Any

import gymnasium

MEMORY_TASK: dict[str, Any] = {"observation": "cards", "sort_hand": True, "numeric_info": True}

# Gymnasium merges an id's keywords with the caller's. An id's rules are all under the one keyword
# "rules", so that a caller's `rules=` replaces them whole, and any single rule is the caller's own.
IDS: dict[str, dict[str, Any]] = {
    "Krig-v0": {"rules": {"variant": "classic"}},
    "KrigChoose-v0": {"rules": {"variant": "choose"}},
    "KrigChoose-v1": {
        "rules": {"variant": "choose"},
        "observation": "odds",
        "sort_hand": True,
        "numeric_info": True,
    },
    "KrigMemoryEasy-v0": {
        "rules": {
            "variant": "choose",
            "ranks": 6,
            "suits": 2,
            "pickup": "winner_first",
            "max_rounds": 200,
        },
        **MEMORY_TASK,
    },
    "KrigMemoryMedium-v0": {
        "rules": {
            "variant": "choose",
            "ranks": 8,
            "suits": 2,
            "pickup": "winner_first",
            "max_rounds": 300,
        },
        **MEMORY_TASK,
    },
    "KrigMemoryHard-v0": {
        "rules": {"variant": "choose", "max_rounds": 2000},
        "opponent": "striker",
        **MEMORY_TASK,
    },
    "KrigMemoryLong-v0": {
        "rules": {
            "variant": "choose",
            "ranks": 26,
            "suits": 2,
            "pickup": "winner_first",
            "max_rounds": 5000,
        },
        **MEMORY_TASK,
    },
}

# The mean return at which an id counts as solved. Its page in docs/ids/ says where that comes from.
REWARD_THRESHOLDS = {
    "KrigChoose-v1": 0.97,
    "KrigMemoryEasy-v0": 0.79,
    "KrigMemoryMedium-v0": 0.86,
    "KrigMemoryHard-v0": 0.72,
    "KrigMemoryLong-v0": 0.93,
}


def register_ids() -> None:
    """Register every id with Gymnasium."""
    for name, keywords in IDS.items():
        gymnasium.register(
            name,
            entry_point="krig_env.envs.single:KrigEnv",
            vector_entry_point="krig_env.envs.vector:KrigVectorEnv",
            reward_threshold=REWARD_THRESHOLDS.get(name),
            kwargs=copy.deepcopy(keywords),
            # The env checks the order of calls itself, and these wrappers double a step's cost.
            order_enforce=False,
            disable_env_checker=True,
        )
