"""The scripts that draw the manual's figures."""

import json
import shutil
from xml.etree import ElementTree

import curves
import pytest
import strength
import tabular
from helpers import ROOT

from krig_env.view import plots

STORED = ROOT / "tests" / "stored"
REPORT = {"policy": "top", "scores": {"top": 0.5}, "score": 0.4, "exploiter": 0.9}


def test_the_curves_of_runs_of_every_release_are_drawn(run_script, tmp_path):
    code, _, err = run_script(curves, *STORED.glob("run-*"))
    assert code == 0, err
    assert (tmp_path / "curves.png").exists()


def test_the_curve_of_a_damaged_run_is_refused(run_script, tmp_path):
    folder = shutil.copytree(STORED / "run-1-ppo", tmp_path / "run")
    run = json.loads((folder / "run.json").read_bytes())
    run["curve"] = [[1, 2, "3"]]
    (folder / "run.json").write_text(json.dumps(run), encoding="utf-8")
    code, _, err = run_script(curves, folder)
    assert code == 2
    assert "run.json is damaged" in err


def test_q_learning_nears_the_optimum(run_script, tmp_path):
    """Within 3 points: four standard errors of its 10,000 test games, and one point to learn."""
    code, out, _ = run_script(tabular, "--games", 20_000)
    assert code == 0
    percentages = [float(word.rstrip("%.)")) for word in out.split() if "%" in word]
    assert percentages[0] == pytest.approx(percentages[-1], abs=3)
    assert (tmp_path / "tabular.png").exists()


@pytest.mark.parametrize(("exploiter", "expected"), [(0.9, 0), (None, 2)])
def test_strength_is_drawn_from_reports_with_an_exploiter(
    exploiter, expected, run_script, tmp_path
):
    report = REPORT | {"exploiter": exploiter}
    (tmp_path / "top.json").write_text(json.dumps(report), encoding="utf-8")
    code, _, _ = run_script(strength, "top.json")
    assert code == expected
    assert (tmp_path / "strength.png").exists() == (expected == 0)


def test_a_name_stays_text_in_the_plot_of_strength(tmp_path):
    figure = strength.draw(plots, {"agents": {"\x1b[2J$x^$\n<b>": (0.5, 0.5)}})
    plots.save(figure, tmp_path / "plot.svg")
    ElementTree.parse(tmp_path / "plot.svg")  # an escape code is not allowed in XML


def test_cfr_beats_an_untrained_ppo_and_the_best_response_stays_within_the_exact_figure(
    run_script, tmp_path, monkeypatch
):
    pytest.importorskip("pyspiel")
    import exact

    monkeypatch.setattr(exact, "GAMES", 2000)
    flags = ["--max-rounds", 2, "--iterations", 8, "--steps", 1, "--exploit-steps", 1]
    code, out, _ = run_script(exact, *flags)
    assert code == 0
    cfr, *ppo, response = (float(line.split()[-1]) for line in out.splitlines()[:4])
    assert max(cfr, response) < min(ppo)
    assert (tmp_path / "exact.png").stat().st_size > 0
