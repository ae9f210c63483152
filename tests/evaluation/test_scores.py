"""How `evaluate` counts points, and what its report holds."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import numpy as np
import pytest

import krig_env
from krig_env import KrigError, Rules, evaluate, play, tournament

BENCHMARK = ["top", "random", "highest", "lowest", "striker", "saver", "counter"]
SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)


def seats_that_share_a_draw(rules, game, policies):
    """Return the seats that the env rewards for a draw, which is more than a loser gets."""
    env = krig_env.seats_env(1, **asdict(rules))
    env.reset(seed=0)
    for _ in range(game):
        env.reset()
    returns = np.zeros(rules.players)
    running = True
    while running:
        slots = [env.suggest(name)[0, seat] for seat, name in enumerate(policies)]
        _, rewards, _, _, info = env.step(np.array([slots]))
        returns += rewards[0]
        running = info["active"].any()
    return np.flatnonzero(returns > -1 / (rules.players - 1) + 1e-6).tolist()


@pytest.mark.parametrize("players", [2, 3])
def test_a_games_point_goes_to_the_winner_or_is_shared_by_the_seats_still_in(players):
    rules = Rules(variant="choose", ranks=5, suits=2, players=players, max_rounds=4, short="draw")
    points = []
    endings = set()
    for seat, game in np.ndindex(players, 60):
        policies = ["striker" if other == seat else "saver" for other in range(players)]
        result = play(rules, seed=0, game=game, policies=policies)
        if result.end == "draw":  # whoever was out before the last round has no share
            still_in = seats_that_share_a_draw(rules, game, policies)
        else:
            still_in = [other for other, pile in enumerate(result.piles) if pile]
        points.append(1 / len(still_in) if seat in still_in else 0)
        endings.add((result.end, len(still_in)))

    assert {("won", 1), ("draw", players), ("cap", 2), ("cap", players)} <= endings
    report = evaluate("striker", rules, games=60 * players, seed=0, opponent="saver")
    assert report.score == pytest.approx(np.mean(points))


@pytest.mark.parametrize(("players", "games"), [(2, 100), (3, 102), (5, 100)])
def test_a_policy_scores_exactly_its_share_against_itself(players, games):
    rules = Rules(variant="choose", ranks=4, players=players, max_rounds=9)
    report = evaluate("striker", rules, games=100, opponent="striker")
    assert report.score == pytest.approx(1 / players)
    assert report.games == games


def test_the_score_is_the_mean_of_seven():
    report = evaluate("saver", SMALL, games=500, seed=4)
    assert list(report.scores) == BENCHMARK
    assert report.score == pytest.approx(np.mean(list(report.scores.values())))
    assert report.score == pytest.approx(report.deal_scores().mean())
    assert (report.champion, report.exploiter, report.opponent) == (None, None, None)
    assert len(repr(report)) <= 500
    assert "against counter" in report._repr_html_()


def test_a_tournament_counts_alike():
    report = evaluate("saver", SMALL, games=500, seed=4)
    standings = tournament(SMALL, ["top", "saver", "counter"], games=500, seed=4)
    expected = [report.scores["top"], None, report.scores["counter"]]
    assert standings.scores[1] == pytest.approx(expected)
    assert standings.score_intervals[1][0] == pytest.approx(report.matches["top"].interval)


def test_the_champion_is_played_wherever_one_is_shipped():
    rules = Rules(variant="choose", ranks=6)
    report = evaluate("top", rules, games=40)
    assert report.champion == evaluate("top", rules, games=40, opponent="champion").score
    assert "champion" not in report.scores


def test_with_an_opponent_that_match_alone_is_played():
    whole = evaluate("saver", SMALL, games=200)
    progress = []
    report = evaluate(
        "saver", SMALL, games=200, opponent="counter", progress=lambda *call: progress.append(call)
    )
    match = whole.matches["counter"]
    assert report.opponent == "counter"
    assert (report.score, report.interval) == (match.score, match.interval)
    assert report.scores == {"counter": match.score}
    assert report.matches == {"counter": match, "opponent": match}
    assert progress[-1] == ("game", 200, 200)
    assert str(report).startswith("saver: 200 games against counter, seed default")


def test_any_policy_can_be_the_opponent():
    def last_slot(observations, masks):
        return masks.sum(axis=1) - 1

    report = evaluate("saver", SMALL, games=200, opponent=last_slot)
    assert report.opponent == "last_slot"
    reverse = evaluate(last_slot, SMALL, games=200, opponent="saver")
    assert report.score == pytest.approx(1 - reverse.score)


def test_only_reports_against_the_same_opponent_compare():
    first = evaluate("saver", SMALL, games=200, opponent="top")
    second = evaluate("lowest", SMALL, games=200, opponent="top")
    comparison = first.compare(second)
    low, high = comparison.interval
    assert low < comparison.difference == first.score - second.score < high
    for opponent in ("random", None):
        with pytest.raises(KrigError, match="same opponent, not top and"):
            first.compare(evaluate("lowest", SMALL, games=200, opponent=opponent))


def test_a_runs_training_opponent_gets_a_line_of_its_own():
    report = evaluate("saver", SMALL, games=40)
    report.matches["opponent"] = report.matches["top"]
    assert report.lines()["against its training opponent"] == report.lines()["against top"]


def test_the_report_does_not_depend_on_how_the_work_is_spread():
    def uniform(observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)

    with ThreadPoolExecutor(2) as pool:
        spread = evaluate(uniform, SMALL, games=4100, executor=pool, workers=2)
    assert spread == evaluate(uniform, SMALL, games=4100)
    assert spread.policy == "uniform"


def test_deterministic_is_refused_where_it_would_do_nothing():
    with pytest.raises(KrigError, match="deterministic is for an agent with make_env"):
        evaluate("top", SMALL, deterministic=False)
