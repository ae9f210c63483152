"""What `krig verify` prints."""

import json

from krig_env.analysis.verification.claims import within
from krig_env.analysis.verification.randomness import uniform_shuffles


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
