"""The memory models of `recurrent.py`."""

import pytest
import recurrent
import torch
from memory_models import INPUT_SIZE, MEMORIES

import krig_env

pytestmark = pytest.mark.parametrize("name", MEMORIES)
STEPS = 80  # more than twice the transformer's window
EASY = "KrigMemoryEasy-v0"


@pytest.fixture
def memory(name):
    torch.manual_seed(0)
    return MEMORIES[name]().double()


def test_it_has_about_as_many_weights_as_the_others(memory):
    assert sum(part.numel() for part in memory.parameters()) == pytest.approx(100_000, rel=0.03)


@torch.no_grad()
def test_a_sequence_in_one_pass_equals_its_steps_also_across_the_end_of_a_game(memory):
    inputs = torch.randn(STEPS, 4, INPUT_SIZE).double()
    starts = torch.zeros(STEPS, 4).double()
    starts[[5, 6, 44], 1] = 1
    starts[45, 2] = 1  # where the second piece below begins
    starts[[0, STEPS - 1], 3] = 1
    empty = torch.zeros(4, memory.state_size).double()

    state = empty
    one_by_one = []
    for now, start in zip(inputs, starts, strict=True):
        output, state = memory.step(now, torch.where(start[:, None] == 1, empty, state))
        one_by_one.append(output)
    expected = torch.stack(one_by_one)
    assert expected.shape == (STEPS, 4, memory.output_size)

    torch.testing.assert_close(memory(inputs, starts, empty)[0], expected)
    _, state = memory(inputs[:45], starts[:45], empty)
    torch.testing.assert_close(memory(inputs[45:], starts[45:], state)[0], expected[45:])


@torch.no_grad()
def test_it_remembers_within_a_game_and_not_beyond_it(name, memory):
    inputs = torch.randn(5, 1, INPUT_SIZE).double().repeat(1, 2, 1)
    inputs[0, 1] = torch.randn(INPUT_SIZE)  # the two rows differ in the first step alone
    starts = torch.zeros(5, 2).double()
    starts[4] = 1
    outputs, _ = memory(inputs, starts, torch.zeros(2, memory.state_size).double())
    assert torch.allclose(outputs[3, 0], outputs[3, 1]) == (name == "none")
    assert torch.allclose(outputs[4, 0], outputs[4, 1])


def test_every_weight_learns_and_the_agent_is_exported(name, tmp_path):
    """The export checks its file against the module, over the first steps of real games."""
    env = krig_env.torch_env(4, id=EASY, autoreset_mode="SameStep")
    agent = recurrent.Agent(env, MEMORIES[name]())
    rollout = recurrent.Collector(env, agent, seed=0).collect()
    recurrent.compute_loss(agent, rollout, forecast_weight=1).backward()
    assert all(0 < part.grad.norm() < torch.inf for part in agent.parameters())

    log_probs, _, _ = agent(rollout.observations, rollout.starts, rollout.first_state[0])
    torch.testing.assert_close(log_probs.gather(-1, rollout.actions), rollout.log_probs)

    size = agent.memory.state_size
    krig_env.export_policy(recurrent.OneStep(agent), tmp_path / "mine.onnx", EASY, state_size=size)
    assert krig_env.load_policy(tmp_path / "mine.onnx").state_size == size
