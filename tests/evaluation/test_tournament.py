"""The round robin."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

from krig_env import Rules, evaluate, simulate, tournament
from krig_env.core.intervals import share_interval
from krig_env.evaluation.job import Job
from krig_env.evaluation.scoreboard import Scoreboard
from krig_env.view import plots

SMALL = Rules(variant="choose", ranks=4, suits=3, max_rounds=30)


def test_each_deal_is_played_from_both_seats_and_undecided_games_count_apart():
    result = tournament(SMALL, ["striker", "saver"], games=999, seed=5)
    first = simulate(SMALL, games=500, seed=5, policies=["striker", "saver"])
    second = simulate(SMALL, games=500, seed=5, policies=["saver", "striker"])
    wins = first.wins[0] + second.wins[1]
    losses = first.wins[1] + second.wins[0]
    assert result.games == 1000
    assert result.wins == [[0, wins], [losses, 0]]
    assert result.losses == [[0, losses], [wins, 0]]
    assert result.draws[1][0] == first.draws + second.draws > 0
    assert result.capped[1][0] == first.capped + second.capped > 0
    assert result.win_rates[0] == [None, wins / (wins + losses)]
    score = (wins + (1000 - wins - losses) / 2) / 1000
    assert result.scores == [[None, pytest.approx(score)], [pytest.approx(1 - score), None]]


@pytest.mark.parametrize("players", [2, 3])
def test_a_students_twin_of_a_policy_scores_exactly_its_share(players):
    def mine(_, masks):
        return [0] * len(masks)

    rules = Rules(variant="choose", ranks=4, suits=3, players=players)
    result = tournament(rules, ["top", mine], games=300, seed=0)
    assert result.names == ["top", "mine"]
    assert result.win_rates[0][1] == result.win_rates[1][0] == pytest.approx(1 / players)


@pytest.mark.parametrize(("count", "total"), [(0, 10), (7, 10), (1990, 2000), (5, 5)])
def test_intervals_are_wilsons(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert share_interval(count, total) == pytest.approx(tuple(expected), abs=1e-7)


def test_the_command_prints_a_matrix_json_and_a_heat_map(krig, tmp_path):
    words = "tournament", "top", "striker", "top", "--games", 200, "--seed", 0
    assert "50.0% (49.3 to 50.7)" in krig(*words)[1]  # twins split every deal, so it is narrow
    result = json.loads(krig(*words, "--json", "--plot", tmp_path / "map.png")[1])
    assert result["names"] == ["top #1", "striker", "top #3"]
    assert result["intervals"][1][0][0] > 0.5
    assert Image.open(tmp_path / "map.png").width > 400


def test_ctrl_c_reports_the_pairs_that_were_played(krig, monkeypatch):
    outcomes = Job.outcomes

    def interrupted(job, *rest):
        if any(player.scripted == "saver" for player in job.players):
            raise KeyboardInterrupt
        return outcomes(job, *rest)

    monkeypatch.setattr(Job, "outcomes", interrupted)
    code, out, err = krig("tournament", "top", "striker", "saver", "--games", 20, "--json")
    assert (code, "partial" in err) == (130, True)
    assert [score is None for score in json.loads(out)["scores"][0]] == [True, False, True]


def test_a_name_stays_text_in_a_table_and_in_every_plot(tmp_path):
    name = "\x1b[2J$x^$\n<b>"
    result = tournament(SMALL, {name: "top", "other": "saver"}, games=2, seed=0)
    assert "\x1b" not in str(result)
    figures = [
        plots.heat_map(result.names, result.scores, result.score_intervals),
        plots.scores({name: (0.5, (0.4, 0.6))}, name, 0.5),
        plots.learning_curves({name: {name: [[[1, 1, 2]]]}}),
    ]
    for figure in figures:
        plots.save(figure, tmp_path / "plot.svg")
        ElementTree.parse(tmp_path / "plot.svg")  # an escape code is not allowed in XML


def test_a_policy_that_sees_all_cards_and_capped_games_are_marked():
    def peeks(observations, masks):
        return np.zeros(len(observations), int)

    peeks.observation = "full"
    short = replace(SMALL, max_rounds=8)
    standings = tournament(short, [peeks, "saver", "top"], games=40, seed=0)
    report = evaluate(peeks, short, 40)
    assert (standings.sees_all, report.sees_all) == ([True, False, False], True)
    for result in (standings, report):
        for text in (str(result), result._repr_html_()):
            assert "peeks (sees all cards)" in text
            assert "capped games" in text


def test_the_ranking_is_by_mean_score_and_equal_scores_share_a_rank():
    standings = tournament(SMALL, ["top", "striker", "top"], games=40, seed=0)
    means = {
        name: np.mean([score for score in row if score is not None])
        for name, row in zip(standings.names, standings.scores, strict=True)
    }
    assert {line.name: line.score for line in standings.ranking} == pytest.approx(means)
    assert standings.ranks() == [1, 2, 2]


def test_a_name_that_is_made_unique_takes_no_others():
    def mine(_, masks):
        return [0] * len(masks)

    mine.__name__ = "top #1"
    names = tournament(SMALL, ["top", "top", mine], games=2).names
    assert names == ["top #1 #1", "top #2", "top #1"]


@pytest.mark.parametrize(("columns", "is_shown"), [("200", True), ("20", False)])
def test_the_matrix_is_shown_if_it_fits_the_terminal(monkeypatch, columns, is_shown):
    monkeypatch.setenv("COLUMNS", columns)
    standings = tournament(SMALL, ["top", "striker", "saver"], games=2, seed=0)
    assert ("row against the column" in str(standings)) is is_shown


def test_the_command_works_out_the_standings_once_and_not_after_each_pair(krig, monkeypatch):
    """That is what keeps its time in proportion to the number of pairs."""
    calls = []
    standings = Scoreboard.standings

    def counted(scoreboard):
        calls.append(scoreboard)
        return standings(scoreboard)

    monkeypatch.setattr(Scoreboard, "standings", counted)
    assert krig("tournament", *["top"] * 6, "--games", 2, "--max-rounds", 5)[0] == 0
    assert len(calls) == 1
