"""The replies that try to exploit a policy."""

import pytest
from helpers import STORED

import krig_env
from krig_env import KrigError, Rules, evaluate
from krig_env.evaluation import replies
from krig_env.policies.players import player_for
from krig_env.training.replies import train_reply

SMALL = Rules(variant="choose", ranks=4, suits=2, max_rounds=12)
CHOOSE = Rules(variant="choose")


@pytest.mark.learning
def test_the_exploiter_learns_and_stays_below_the_exact_best_response():
    """Three standard errors of 4,000 games are 2.4 points."""
    rules = Rules(variant="choose", ranks=3, suits=2, max_rounds=100)
    report = evaluate("lowest", rules, exploit_steps=400_000)
    best_scripted = 1 - min(report.scores.values())
    exact = (krig_env.exploitability(rules, "lowest") + 1) / 2
    assert best_scripted - 0.024 < max(report.replies.values()) < exact + 0.024
    assert report.matches["exploiter"].interval[0] > 0.5
    assert list(report.replies) == ["search", "trained"]
    assert report.exploiter == max(*report.replies.values(), best_scripted)
    assert report.exploiter == report.matches["exploiter"].score
    assert "a reply that searches scores, in 2,000 games" in report.lines()


def test_a_search_needs_no_training():
    """Three standard errors of 400 games are 7.5 points."""
    report = evaluate("lowest", SMALL, games=400, exploit="search")
    assert list(report.replies) == ["search"]
    assert report.replies["search"] > 1 - min(report.scores.values()) - 0.075
    assert report.compare(evaluate("lowest", SMALL, games=400)).difference == 0


def test_no_exploiter_scores_less_than_an_opponent_in_the_same_report(monkeypatch):
    """A search with one world stands for a reply with too small a budget."""
    monkeypatch.setattr("krig_env.evaluation.replies.WORLDS", 1)
    rules = Rules(variant="choose", ranks=5, suits=2, max_rounds=100)
    assert evaluate("striker", rules, games=200).exploiter is None
    report = evaluate("striker", rules, games=200, exploit="search")
    by_counter = evaluate("counter", rules, games=200, opponent="striker").matches["opponent"]
    assert report.replies["search"] < by_counter.score
    assert (report.exploiter, report.exploited_by) == (pytest.approx(by_counter.score), "counter")
    match = report.matches["exploiter"]
    assert (match.wins, match.losses) == (by_counter.wins, by_counter.losses)
    assert match.interval == pytest.approx(by_counter.interval)
    assert "its exploiter's score, by counter" in report.lines()


def test_a_report_says_whose_critic_has_judged_the_policy():
    run = STORED / "run-3-lookahead"
    report = evaluate(run, games=4, opponent="top", exploit="search")
    assert report.critic == "the policy's own"
    assert "the search's critic is the policy's own" in str(report)
    assert evaluate("top", SMALL, games=4, opponent="top").critic is None


@pytest.mark.parametrize("name", ["champion-v0", "master-v0", "master-v1", "counter"])
@pytest.mark.parametrize("ranks", [6, 13])
def test_the_critic_of_every_champion_of_the_rules_is_tried(name, ranks):
    player = player_for(name, Rules(variant="choose", ranks=ranks))
    plan = replies.plan_replies(player, seed=0, exploit="search", steps=None, critic=None)
    tried = [(one.network.source, one.worlds, one.both_sides) for one in plan.searches]
    assert tried == [("champion-v0", 64, True), ("champion-v1", 64, True)]


def test_a_named_critic_is_used_where_it_beats_the_usual_one(monkeypatch):
    def upside_down(rules):
        network = counting(rules)
        [(weight, bias)] = network.seeing_critic
        network.seeing_critic = [(-weight, bias)]
        return network

    counting = replies._high_card_counter
    critic = counting(SMALL)
    critic.source = "mine"
    monkeypatch.setattr(replies, "_high_card_counter", upside_down)
    usual = evaluate("lowest", SMALL, games=200, opponent="top", exploit="search")
    report = evaluate("lowest", SMALL, games=200, opponent="top", critic=critic)
    assert (usual.critic, report.critic) == ("that of a count of high cards", "that of mine")
    assert report.matches["search"].interval[0] > usual.matches["search"].interval[1]


def test_a_critic_that_cannot_judge_these_games_is_refused(refused):
    with pytest.raises(KrigError, match="other rules"):
        evaluate("top", critic=STORED / "run-3-lookahead")
    without_critic = STORED / "run-2-pool"
    assert "cannot search" in refused("evaluate", without_critic, "--critic", without_critic)
    assert "two seats" in refused("evaluate", "top", "--players", 3, "--critic", "champion")


def test_false_turns_every_reply_off():
    assert evaluate("lowest", SMALL, games=10, exploit=False, exploit_steps=10**9).replies == {}


@pytest.mark.learning
def test_a_reply_soon_beats_counter_by_more_than_the_champion_that_it_began_as():
    """It gains about 8 points, and that difference has a standard error of 1 in 4,000 games."""
    reply = train_reply(
        player_for("counter"), seed=1, steps=600_000, progress=lambda unit, done, total: None
    )
    trained = evaluate(reply, opponent="counter")
    untrained = evaluate("champion-v0", opponent="counter")
    assert trained.score > untrained.score + 0.06
