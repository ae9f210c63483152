"""The registered ids. `import krig_env` loads this file alone, so it imports none of the engine."""

from typing import Any

import gymnasium

MEMORY_TASK: dict[str, Any] = {
    "variant": "choose",
    "observation": "cards",
    "sort_hand": True,
    "numeric_info": True,
}
IDS: dict[str, dict[str, Any]] = {
    "Krig-v0": {"variant": "classic"},
    "KrigChoose-v0": {"variant": "choose"},
    "KrigChoose-v1": {
        "variant": "choose",
        "observation": "odds",
        "sort_hand": True,
        "numeric_info": True,
    },
    "KrigMemoryEasy-v0": MEMORY_TASK
    | {"ranks": 6, "suits": 2, "pickup": "winner_first", "max_rounds": 200},
    "KrigMemoryMedium-v0": MEMORY_TASK
    | {"ranks": 8, "suits": 2, "pickup": "winner_first", "max_rounds": 300},
    "KrigMemoryHard-v0": MEMORY_TASK | {"max_rounds": 2000},
}
REWARD_THRESHOLDS = {"KrigChoose-v1": 0.97}  # the mean return of 98.5% wins against `top`


def register_ids() -> None:
    """Register every id with Gymnasium."""
    for name, keywords in IDS.items():
        gymnasium.register(
            name,
            entry_point="krig_env.envs.single:KrigEnv",
            vector_entry_point="krig_env.envs.vector:KrigVectorEnv",
            reward_threshold=REWARD_THRESHOLDS.get(name),
            kwargs={**keywords},
            # The env checks the order of calls itself, and these wrappers would double a step's cost.
            order_enforce=False,
            disable_env_checker=True,
        )
