"""With `NUMBA_DISABLE_JIT=1` the engine runs as plain Python, and plays the same games."""

import json
import os

import generated_games
import numpy as np
import pytest
from helpers import python

PLAIN = {"NUMBA_DISABLE_JIT": "1"}
TRACED = """
import sys, gymnasium

def tracer(frame, event, _):
    if frame.f_code.co_name == "judge":
        print(frame.f_locals["game"].up, frame.f_locals["game"].rounds)

env = gymnasium.make("krig_env:Krig-v0", deal=[[9, 2], [4, 3]])
env.reset(seed=0)
sys.settrace(tracer)
env.step(0)
"""


def test_plain_python_gives_what_machine_code_gives():
    """Floats may differ in their last bit, as Python has no arithmetic in float32."""
    traces = json.loads(python(generated_games.__file__, env=os.environ | PLAIN).stdout)
    assert len(traces) == generated_games.CASES
    for case, (exact, floats) in enumerate(traces):
        compiled_exact, compiled_floats = generated_games.trace(case)
        assert exact == json.loads(json.dumps(compiled_exact)), case
        for step, compiled_step in zip(floats, compiled_floats, strict=True):
            np.testing.assert_allclose(np.hstack(step), np.hstack(compiled_step), rtol=0, atol=1e-6)


def test_a_debugger_can_stop_in_the_rules_and_nothing_is_compiled(tmp_path):
    done = python("-c", TRACED, env=os.environ | PLAIN | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert done.stdout == "array([9, 4], dtype=int8) 1\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.plain_python
@pytest.mark.parametrize("case", range(generated_games.CASES))
def test_every_generated_env_stays_inside_its_space(case):
    """Under `make coverage`, this takes the plain engine through every observation and policy."""
    _, floats = generated_games.trace(case)
    observations = [observation for observation, _ in floats]
    assert np.abs(observations).max() <= 1
