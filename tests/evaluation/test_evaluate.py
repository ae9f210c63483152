"""Scores, their intervals, and the exploiter."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

import krig_env
from krig_env import Rules, evaluate, play, tournament
from krig_env.core.intervals import score_interval
from krig_env.evaluation.replies import reply_config, train_reply
from krig_env.trainers.config import CHOOSE

SCRIPTS = ["top", "random", "highest", "lowest", "striker", "saver", "counter"]
SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
FLAGS = "--ranks", 4, "--suits", 2, "--max-rounds", 12


@pytest.mark.parametrize("players", [2, 3])
def test_a_games_point_goes_to_the_winner_or_is_shared_by_the_seats_still_in(players):
    rules = Rules(variant="choose", ranks=5, suits=2, players=players, max_rounds=4, short="draw")
    points, ends = [], set()
    for seat in range(players):
        policies = ["striker" if other == seat else "saver" for other in range(players)]
        for game in range(60):
            result = play(rules, seed=0, game=game, policies=policies)
            still_in = [i for i, pile in enumerate(result.piles) if pile]
            if result.end == "draw":  # whoever was out before the last round has no share
                still_in = _in_at_the_end(rules, game, policies)
            points.append((seat in still_in) / len(still_in))
            ends.add((result.end, len(still_in)))
    assert {("won", 1), ("draw", players), ("cap", 2), ("cap", players)} <= ends
    assert evaluate("striker", rules, 60 * players).scores["saver"] == pytest.approx(
        np.mean(points)
    )


def _in_at_the_end(rules, game, policies):
    """The seats that the env pays for a draw, which is more than a loser's pay."""
    tables = krig_env.seats_env(1, **vars(rules))
    tables.reset(seed=0)
    for _ in range(game):
        tables.reset()
    pay, info = np.zeros(rules.players), {"active": np.ones(1)}
    while info["active"].any():
        slots = [tables.suggest(name)[0, seat] for seat, name in enumerate(policies)]
        _, rewards, *_, info = tables.step(np.array([slots]))
        pay += rewards[0]
    return np.flatnonzero(pay > -1 / (rules.players - 1) + 1e-6).tolist()


@pytest.mark.parametrize("players", [2, 3, 5])
def test_a_policy_scores_exactly_its_share_against_itself(players):
    report = evaluate(
        "striker", Rules(variant="choose", ranks=4, players=players, max_rounds=9), 100
    )
    assert report.scores["striker"] == pytest.approx(1 / players)
    assert report.games == -(-100 // players) * players


def test_the_score_is_the_mean_of_seven_that_the_tournament_counts_alike():
    report = evaluate("saver", SMALL, 500, seed=4)
    assert [*report.scores] == SCRIPTS
    assert report.score == pytest.approx(np.mean([*report.scores.values()]))
    assert (report.champion, report.exploiter) == (None, None)
    standings = tournament(SMALL, ["top", "saver", "counter"], games=500, seed=4)
    assert standings.scores[1] == pytest.approx(
        [report.scores["top"], None, report.scores["counter"]]
    )
    assert standings.score_intervals[1][0] == pytest.approx(report.matches["top"].interval)
    assert len(repr(report)) <= 500
    assert "against counter" in report._repr_html_()


def test_intervals_match_the_spread_over_seeds():
    """The sd of 100 seeds is known to 7%, and we allow three times that.

    In this game the deal decides so much that an interval for independent games is twice as wide.
    """
    reports = [evaluate("striker", SMALL, 600, seed, workers=1) for seed in range(100)]
    for figures in (
        [(r.score, *r.interval) for r in reports],
        [r.lines()["against top"] for r in reports],
    ):
        scores, low, high = np.array([np.hstack(figure) for figure in figures]).T
        assert np.mean(high - low) / 2 / 1.96 == pytest.approx(scores.std(ddof=1), rel=0.21)


@pytest.mark.parametrize("count", [0, 70, 1000])
def test_for_wins_and_losses_alone_the_interval_is_clopper_and_pearsons(count):
    share, exact = count / 1000, binomtest(count, 1000).proportion_ci()
    assert score_interval(share, share * (1 - share), 1000) == pytest.approx(exact, abs=1e-4)


def test_the_report_does_not_depend_on_how_the_work_is_spread():
    def mine(_, masks):
        return masks / masks.sum(axis=1, keepdims=True)

    with ThreadPoolExecutor(2) as pool:
        spread = evaluate(mine, SMALL, 4100, executor=pool, workers=2)
    assert spread == evaluate(mine, SMALL, 4100)
    assert spread.policy == "mine"


def test_the_exploiter_learns_and_stays_below_the_exact_best_reply():
    """Three standard errors of 4,000 games are 2.4 points."""
    rules = Rules(variant="choose", ranks=3, suits=2, max_rounds=100)
    report = evaluate("lowest", rules, exploit_steps=400_000)
    bound = (krig_env.exploitability(rules, "lowest") + 1) / 2
    assert 1 - min(report.scores.values()) - 0.024 < report.exploiter < bound + 0.024
    assert report.matches["exploiter"].interval[0] > 0.5
    assert [*report.replies] == ["search", "trained"]
    assert report.exploiter == max(report.replies.values()) == report.matches["exploiter"].score


def test_a_search_needs_no_training_and_false_turns_every_reply_off(krig):
    _, out, err = krig("evaluate", "lowest", "--search", "--json", "--games", 400, *FLAGS)
    report = json.loads(out)
    assert report["replies"] == {"search": report["exploiter"]}
    assert report["exploiter"] > 1 - min(report["scores"].values()) - 0.075  # 3 standard errors
    assert "will take up to about" in err
    assert evaluate("lowest", SMALL, 10, exploit=False, exploit_steps=10**9).replies == {}


def test_in_the_champions_game_the_exploiter_soon_beats_counter_by_more_than_it_does():
    """It gains about 8 points, and that difference has a standard error of 1 in 4,000 games."""
    reply = train_reply(
        replace(reply_config("counter", CHOOSE), steps=600_000, seed=1), lambda *_: None
    )
    scores = [
        tournament(CHOOSE, [one, "counter"], games=4000, seed=0).scores[0][1]
        for one in (reply, "champion")
    ]
    assert scores[0] > scores[1] + 0.06


def test_the_command_prints_a_table_json_and_a_plot(krig, tmp_path):
    words = "evaluate", "striker", "--games", 200, *FLAGS
    result = json.loads(krig(*words, "--json", "--plot", tmp_path / "bars.png")[1])
    assert result["score"] == evaluate("striker", SMALL, 200).score
    assert f"{result['score']:.1%}" in krig(*words)[1].splitlines()[-1]
    assert Image.open(tmp_path / "bars.png").width > 400
    result = json.loads(krig("evaluate", "top", "--games", 20, "--json")[1])
    assert result["champion"] == result["matches"]["champion"]["score"] < 0.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nobody"], "no policy 'nobody'"),
        (["human"], "human"),
        (["top", "--games", 0], "games must be"),
        (["top", "--exploit", "--hand", 1], "nothing to learn"),
        (["top", "--exploit-steps", 0], "exploit_steps"),
        (["champion", "--ranks", 5], "ranks=13 (here 5)"),
        (["champion", "--players", 5], "2, 3 or 4 players"),
        (["top", "--search", "--players", 3], "two seats"),
    ],
)
def test_a_mistake_is_refused_before_any_game(words, cause, refused):
    assert cause in refused("evaluate", *words)
