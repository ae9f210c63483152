"""`export_policy`: its file plays as the module does, and a module that cannot is refused."""

import gymnasium as gym
import numpy as np
import pytest
import torch
from small_networks import MASKS, OBSERVATIONS, SMALL, WIDTH, small_env
from stable_baselines3 import PPO
from torch import nn

from krig_env import KrigError, batch_policy, evaluate, export_policy, load_policy

HIDDEN = 8


class Lstm(nn.Module):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(WIDTH, HIDDEN)
        self.dropout = nn.Dropout()
        self.head = nn.Linear(HIDDEN, 3)
        generator = torch.Generator().manual_seed(0)
        for weights in self.parameters():
            nn.init.normal_(weights, std=0.5, generator=generator)

    def forward(self, observations, state):
        hidden, cell = self.cell(observations, state.chunk(2, dim=1))
        return self.head(self.dropout(hidden)), torch.cat([hidden, cell], dim=1)

    @torch.no_grad()
    def predict(self, observation, state, episode_start, deterministic):
        if state is None:
            state = torch.zeros(len(observation), 2 * HIDDEN)
        state[episode_start] = 0
        logits, state = self(torch.tensor(observation), state)
        return logits.argmax(dim=1).numpy(), state


class Lambda(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, observations, *state):
        return self.function(observations, *state)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    module = Lstm()
    path = tmp_path_factory.mktemp("export") / "mine.onnx"
    generator_before = torch.get_rng_state()
    policy = export_policy(module, path, small_env(), state_size=2 * HIDDEN)
    assert module.training
    assert torch.equal(torch.get_rng_state(), generator_before)
    assert policy.fingerprint == load_policy(path).fingerprint
    return path


@pytest.mark.parametrize("opponent", ["top", "random"])
def test_the_file_has_the_score_that_the_agent_has_in_its_own_env(opponent, exported):
    def make_env(**keywords):
        return gym.make_vec("KrigChoose-v1", 32, **SMALL, **keywords)

    match = {"opponent": opponent, "games": 400}
    own = evaluate(Lstm().eval(), make_env=make_env, **match)
    policy = load_policy(exported)
    assert evaluate(policy, **match).score == own.score

    @batch_policy(env=small_env())
    def forgetful(observations, masks):
        return policy(observations, masks, np.zeros((len(masks), 2 * HIDDEN), np.float32))

    assert evaluate(forgetful, **match).score != own.score


def test_a_row_gets_the_same_numbers_in_any_batch(exported):
    policy = load_policy(exported)
    policy.deterministic = False
    observations = np.tile(OBSERVATIONS, (2, 1))
    masks = np.tile(MASKS, (2, 1))
    state = np.zeros((600, 2 * HIDDEN), np.float32)
    whole = policy(observations, masks, state)
    for rows in (slice(0, 0), slice(3, 4), slice(7, 28), slice(70, 600)):
        own_state = np.zeros_like(state[rows])
        np.testing.assert_array_equal(
            policy(observations[rows], masks[rows], own_state), whole[rows]
        )
        np.testing.assert_array_equal(own_state, state[rows])


def test_the_file_tells_nothing_of_the_program_that_wrote_it(exported):
    assert b"test_export" not in exported.read_bytes()
    assert [path.name for path in exported.parent.iterdir()] == ["mine.onnx"]


def test_the_file_keeps_the_normalization_and_the_way_of_choosing(tmp_path, capfd):
    env = gym.wrappers.NormalizeObservation(small_env(), epsilon=0.01)
    for seed in range(9):
        env.reset(seed=seed)
    env.update_running_mean = False
    module = Lambda(lambda observations: observations[:, :3] / 2)
    export_policy(module, tmp_path / "mine.onnx", env, deterministic=False, masked=True)
    assert capfd.readouterr() == ("", "")

    logits = module(torch.tensor(env.observation(OBSERVATIONS)))
    expected = logits.masked_fill(torch.tensor(~MASKS), -torch.inf).softmax(dim=1)
    found = load_policy(tmp_path / "mine.onnx")(OBSERVATIONS, MASKS)
    assert found == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize(
    ("module", "keywords", "cause"),
    [
        (len, {}, "must be a torch.nn.Module"),
        (nn.Linear(5, 3), {}, rf"fails on observations of shape \(19, {WIDTH}\)"),
        (nn.Linear(WIDTH, 4), {}, r"must give \(19, 3\).* it gives \(19, 4\)"),
        (Lstm(), {}, "pass state_size="),
        (Lstm(), {"state_size": HIDDEN}, r"state of shape \(19, 8\)"),
        (Lstm(), {"state_size": -1}, "state_size must be"),
        (Lstm(), {"masked": "yes"}, "masked must be"),
        (Lstm(), {"path": "mine.pt"}, r"must end in \.onnx"),
        (Lambda(lambda rows: (rows[:, :3], rows[:, 0])), {}, "its logits alone"),
        (Lambda(lambda rows: rows.argmax(dim=1)), {}, "not torch.int64"),
        (Lambda(lambda rows, state: (rows[:, :3], state.chunk(2, 1))), {"state_size": 2}, "by cat"),
        (Lambda(lambda rows: rows[:, :3] * torch.nan), {}, "NaN"),
        (Lambda(lambda rows: rows[:, :3] - rows[:, :3].mean(dim=0)), {}, "must not mix rows"),
        (Lambda(lambda rows: torch.randn(len(rows), 3)), {}, "random numbers"),
    ],
)
def test_a_module_that_does_not_fit_is_refused(module, keywords, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(KrigError, match=cause):
        export_policy(module, **{"path": "mine.onnx", "env": small_env()} | keywords)
    assert not list(tmp_path.iterdir())


def test_a_module_that_branches_is_refused(tmp_path):
    module = Lambda(lambda rows: rows[:, :3] if rows.sum() > 0 else rows[:, 3:6])
    with pytest.raises(KrigError, match="cannot export the module as a fixed computation"):
        export_policy(module, tmp_path / "mine.onnx", small_env())


def test_what_belongs_to_another_way_gets_a_pointer(tmp_path):
    with pytest.raises(KrigError, match="from_sb3"):
        export_policy(PPO("MlpPolicy", small_env()).policy, tmp_path / "mine.onnx", small_env())
    stacked = gym.wrappers.FrameStackObservation(small_env(), 2)
    with pytest.raises(KrigError, match=r"FrameStackObservation.*make_env"):
        export_policy(Lstm(), tmp_path / "mine.onnx", stacked)
