"""What `krig verify` prints."""

import json

import pytest
from host_gpu import HostGpu, host_gpu

from krig_env.analysis.verification import devices
from krig_env.analysis.verification.claims import within
from krig_env.analysis.verification.randomness import uniform_shuffles
from krig_env.envs.gpu import Gpu


def test_json_has_a_row_for_each_claim(krig, monkeypatch):
    monkeypatch.setattr("krig_env.cli.verify.CHECKS", [uniform_shuffles])
    code, out, _ = krig("verify", "--json")
    assert code == 0
    assert [row["ok"] for row in json.loads(out)] == [True] * 4


def test_a_claim_that_fails_gives_exit_code_1(krig, monkeypatch):
    def failing(seed):
        yield within("so", "us", expected=1, measured=3, tolerance=1.5)

    monkeypatch.setattr("krig_env.cli.verify.CHECKS", [failing])
    code, out, _ = krig("verify")
    assert code == 1
    assert out.splitlines()[1].split() == ["so", "us", "1", "3", "1.5", "FAIL"]
    assert out.endswith("0 of 1 claims hold.\n")


@pytest.mark.parametrize("code", [0, 1])
def test_a_device_is_compared_with_the_cpu_and_fails_if_it_differs(code, krig, monkeypatch):
    monkeypatch.setattr("krig_env.cli.verify.CHECKS", [])
    monkeypatch.setattr(devices, "CASES", {"Krig-v0": devices.CASES["Krig-v0"]})
    monkeypatch.setattr(devices, "STEPS", 2)
    if code:  # a GPU that runs only the first thread
        monkeypatch.setattr(
            HostGpu, "launch", lambda gpu, kernel, _, *rest: Gpu.launch(gpu, kernel, 1, *rest)
        )
    with host_gpu():
        result, out, _ = krig("verify", "--device", "cuda")
    assert result == code
    assert "Krig-v0: numbers that differ on cuda" in out


def test_a_device_that_is_none_is_refused_before_any_check(refused):
    assert "'cpu', 'cuda'" in refused("verify", "--device", "gpu")
