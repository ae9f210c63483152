"""The exact solver."""

import itertools
import re
from dataclasses import asdict, replace

import generate
import gymnasium as gym
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from reference import play_classic

from krig_env import Network, Rules, exploitability, simulate, solve
from krig_env.engine import SCRIPTS, fields, width
from krig_env.solvers import graph, size
from krig_env.solvers.tree import Tree

TINY = Rules(ranks=3, suits=2, variant="choose")
SIDES = replace(TINY, pickup="side_pile", face_down=2, short="last_card")


def close(count, games, chance):
    """Within five standard errors, and two games for very small chances: under 1e-5 to fail."""
    return abs(count - games * chance) <= 5 * (games * chance * abs(1 - chance)) ** 0.5 + 2


def test_a_game_worked_by_hand():
    """The 4 takes the 2. Half the time it is on top again, and takes the 3. Otherwise the 3 takes
    the 2, and it is 4 against 2 3 once more, or against 3 2, which is over in two rounds."""
    solution = solve(Rules(), deal=[[4], [2, 3]])
    assert (solution.wins, solution.draws, solution.endless) == (pytest.approx([1, 0]), 0, 0)
    assert solution.mean_rounds == pytest.approx(10 / 3)  # m = 2 + (m + 2) / 4


@pytest.mark.parametrize("pickup", generate.FIXED_PICKUPS)
@pytest.mark.parametrize(
    "rules",
    [
        Rules(ranks=3, suits=2, face_down=0),
        Rules(ranks=2, suits=4, players=3, war="tied", short="last_card"),
    ],
)
def test_without_chance_it_is_the_count_over_all_deals(rules, pickup):
    rules, dealt = replace(rules, pickup=pickup), rules.deck_size // rules.players * rules.players
    results = [
        play_classic(rules, [order[seat : dealt : rules.players] for seat in range(rules.players)])
        for order in set(itertools.permutations(rules.deck))
    ]
    solution, over = solve(rules), [rounds for end, rounds, *_ in results if end != "cycle"]
    wins = np.mean(
        [[end == "won" and bool(pile) for pile in piles] for end, *_, piles in results], 0
    )
    assert solution.wins == pytest.approx(wins.tolist(), abs=1e-12)
    assert solution.endless == pytest.approx(1 - len(over) / len(results), abs=1e-12)
    assert solution.mean_rounds == pytest.approx(np.mean(over))


@settings(max_examples=50)
@given(generate.rules(), st.sampled_from([(2, 3), (3, 2), (2, 4), (5, 1)]), st.data())
def test_it_agrees_with_the_simulator_and_its_size_estimate_is_high(rules, deck, data):
    assume(rules.players <= 4)
    rules = replace(
        rules,
        ranks=deck[0],
        suits=deck[1],
        jokers=min(rules.jokers, int(deck == (5, 1))),
        max_rounds=1000,
    )
    names = st.sampled_from(
        [name for name, script in SCRIPTS.items() if script.obs_spec != "memory"]
    )
    policies = [data.draw(names) for _ in range(rules.players)]
    exact, sample = (
        solve(rules, policies=policies),
        simulate(rules, games=4000, seed=0, policies=policies),
    )
    counts = [*sample.wins, sample.draws, sample.cycles + sample.capped]
    chances = [*exact.wins, exact.draws, exact.endless]
    assert sum(chances) == pytest.approx(1)
    assert all(close(count, 4000, chance) for count, chance in zip(counts, chances, strict=True))
    error = 5 * sample.sd_rounds / sum(sample.lengths) ** 0.5
    assert sample.mean_rounds == pytest.approx(exact.mean_rounds, abs=error + 1e-9)
    assert exact.states <= size.estimate(rules)


def scrambler(rules, observation, sort_hand, seed, draws):
    """A network whose choice turns on every number that it is shown, empty slots or not."""
    weights = 4 * np.random.default_rng(seed).normal(size=(rules.slots, width(rules, observation)))

    def policy(observations, masks):
        odds = np.exp(3 * np.sin(observations.astype(float) @ weights.T))
        return odds / odds.sum(axis=1, keepdims=True) if draws else odds.argmax(axis=1)

    policy.observation, policy.sort_hand = observation, sort_hand
    return policy


@settings(max_examples=30)
@given(generate.rules(variants=["choose"]), st.sampled_from([(3, 2), (2, 3), (5, 1)]), st.data())
def test_any_function_of_an_observation_agrees_with_the_simulator(rules, deck, data):
    assume(rules.players <= 3)
    rules = replace(rules, ranks=deck[0], suits=deck[1], jokers=0, max_rounds=300)
    kinds = st.tuples(st.sampled_from(["table", "full"]), st.booleans(), st.just(0), st.booleans())
    policies = [scrambler(rules, *data.draw(kinds)) for _ in range(rules.players)]
    exact = solve(rules, policies=policies)
    sample = simulate(rules, games=4000, seed=0, policies=policies)
    counts, chances = [*sample.wins, sample.draws], [*exact.wins, exact.draws]
    assert all(close(count, 4000, chance) for count, chance in zip(counts, chances, strict=True))
    error = 5 * sample.sd_rounds / sum(sample.lengths) ** 0.5
    assert sample.mean_rounds == pytest.approx(exact.mean_rounds, abs=error + 1e-9)


@pytest.mark.parametrize("sort_hand", [False, True])
@pytest.mark.parametrize("observation", ["table", "full"])
@pytest.mark.parametrize("pickup", ["shuffled", "side_pile", "loser_stack"])
def test_merged_states_hide_nothing_that_a_policy_is_shown(
    pickup, observation, sort_hand, monkeypatch
):
    """The answers are those of a graph that merges no more than "full" does."""
    rules = replace(TINY, pickup=pickup, hand=2)
    policy = scrambler(rules, observation, sort_hand, 1, draws=True)
    merged = exploitability(rules, policy), solve(rules, policies=policy).mean_rounds
    monkeypatch.setattr(graph, "needs_of", lambda _: ("full", []))
    whole = exploitability(rules, policy), solve(rules, policies=policy).mean_rounds
    assert merged == pytest.approx(whole, abs=1e-9)


def test_a_weights_file_is_solved_as_the_script_that_it_imitates(tmp_path):
    weights = np.zeros((3, width(TINY, "table")), np.float32)
    weights[:, fields(TINY, "table")["highest"]] = np.eye(3)
    env = gym.make("KrigChoose-v1", ranks=3, suits=2, observation="table")
    Network([(weights, np.zeros(3))], "tanh", env=env).save(path := tmp_path / "mine.safetensors")
    by_file, by_name = (solve(TINY, policies=[one, "random"]) for one in (path, "highest"))
    assert by_file.wins == pytest.approx(by_name.wins, abs=1e-12)


def test_a_partial_deal_is_the_mean_of_its_deals():
    rules, policies = (
        replace(TINY, ranks=2, jokers=2),
        ["random", "saver"],
    )  # 2 2 3 3 and two jokers
    deals = [[[4, a, b], [c, 2]] for a, b, c in itertools.permutations([2, 3, 3, 4], 3)]
    mean = np.mean([solve(rules, policies=policies, deal=deal).wins[0] for deal in deals])
    partial = solve(rules, policies=policies, deal=[[4, ...], [None, 2]])
    assert (partial.wins[0], 0 < mean < 1) == (pytest.approx(mean), True)
    assert solve(TINY, deal=[[...], [...]]).wins == pytest.approx(solve(TINY).wins)
    assert solve(Rules(), deal=[[None], [None]]).draws == pytest.approx(3 / 51)


def test_a_node_with_millions_of_moves_is_followed_a_batch_at_a_time(monkeypatch):
    """So Ctrl-C is heard. Equal cards make one move, and eight hands of them are soon done."""
    rules = Rules(players=8, variant="choose", hand=8)
    assert solve(rules, policies="random", deal=[[2] * 8] * 8).draws == pytest.approx(1)
    sizes, after = [], Tree.after

    def watched(tree, nodes, rows, moves):
        sizes.append(len(rows))
        if len(sizes) == 3:
            raise KeyboardInterrupt
        return after(tree, nodes, rows, moves)

    monkeypatch.setattr(Tree, "after", watched)
    with pytest.raises(KeyboardInterrupt):
        solve(rules, policies="random", deal=[range(2, 10)] * 8)
    assert sizes == [graph.BATCH] * 3


def test_a_given_deal_may_be_endless_or_a_whole_deck():
    endless = solve(Rules(pickup="winner_first"), deal=[[1, 3, 5], [2, 4]])
    assert (endless.endless, endless.wins, endless.mean_rounds) == (1, [0, 0], None)
    deck = np.random.default_rng(0).permutation(Rules().deck).tolist()
    rules, deal = Rules(pickup="loser_first"), [deck[:26], deck[26:]]
    assert solve(rules, deal=deal).mean_rounds == pytest.approx(play_classic(rules, deal)[1])


def test_best_finds_the_winning_order_and_beats_every_policy():
    deal = [[2, 6, 4], [5, 3, 1]]
    assert solve(Rules(variant="choose"), policies=["best", "top"], deal=deal).wins[
        0
    ] == pytest.approx(1)
    ceiling = solve(TINY, policies=["best", "saver"]).wins[0]
    others = [solve(TINY, policies=[name, "saver"]).wins[0] for name in ("top", "striker", "saver")]
    assert max(others) < ceiling < 1


@pytest.mark.parametrize(
    ("rules", "others"),
    [
        (replace(TINY, ranks=4), ["top"]),
        (replace(TINY, jokers=1), [scrambler(replace(TINY, jokers=1), "table", True, 0, False)]),
        (SIDES, [scrambler(SIDES, "full", False, 0, True)]),
        (replace(TINY, pickup="side_pile", refill="each", hand=2), ["random"]),
        (
            replace(TINY, ranks=2, suits=4, pickup="newest_first", face_down=2, short="last_card"),
            ["saver"],
        ),
        (
            replace(TINY, suits=3, players=3, hand=2, war="tied", pickup="seat"),
            ["random", "striker"],
        ),
    ],
)
def test_the_best_policy_earns_its_figure_in_an_env(rules, others):
    solution, games = solve(rules, policies=["best", *others]), 3000
    envs = gym.make_vec("Krig-v0", games, **asdict(rules), opponent=others, observation="full")
    seen, waiting, wins = envs.reset(seed=0)[0], np.ones(games, bool), 0
    slots = np.zeros(games, int)
    while waiting.any():
        slots[waiting] = solution.policy(seen[waiting])
        seen, rewards, terminated, truncated, _ = envs.step(slots)
        wins += (rewards[waiting] == 1).sum()
        waiting &= ~(terminated | truncated)
    assert close(wins, games, solution.wins[0])


def test_the_best_policy_refuses_what_it_cannot_read():
    policy = solve(TINY, policies=["best", "top"], deal=[[4, 4], [2]]).policy
    full, table = (
        gym.make("Krig-v0", **asdict(TINY), observation=kind) for kind in ("full", "table")
    )
    assert policy(full.reset(options={"deal": [[4, 4], [2]]})[0]) == 0
    with pytest.raises(ValueError, match="observation='full'"):
        policy(table.reset(seed=0)[0])
    with pytest.raises(ValueError, match="cannot arise"):
        policy(full.reset(seed=0)[0])


@pytest.mark.parametrize(
    "policies", [["counter", "top"], ["top", "best"], "best", [7, "top"], ["top"]]
)
def test_policies_that_cannot_be_solved_are_refused(policies):
    with pytest.raises((ValueError, TypeError), match="polic"):
        solve(TINY, policies=policies)


@pytest.mark.parametrize(
    ("attributes", "why"),
    [
        ({"observation": "memory"}, "its observation 'memory' remembers"),
        ({"observation": "odds"}, "its observation 'odds' remembers"),
        ({"state_size": 2}, "its state_size gives it a memory"),
        ({}, "two answers to one observation"),
    ],
)
def test_a_function_that_remembers_or_draws_its_own_slots_is_told_why(attributes, why):
    def policy(observations, masks, *state, dice=np.random.default_rng(0)):  # noqa: B008
        return dice.integers(3, size=len(masks))

    vars(policy).update(attributes)
    with pytest.raises(ValueError, match=f"seat 1 .*{why}"):
        solve(TINY, policies=["top", policy])


def test_a_large_game_is_refused_with_its_size_and_a_deck_that_fits(monkeypatch):
    monkeypatch.setattr(size, "MAX_STATES", 200_000)
    deck = np.random.default_rng(0).permutation(Rules().deck)
    for rules, deal in ((Rules(players=3), None), (Rules(), [deck[:26], deck[26:]])):
        with pytest.raises(ValueError, match=r"52 cards.*e\+5\d states.*would fit") as refusal:
            solve(rules, deal=deal)
        ranks, suits = map(int, re.search(r"ranks=(\d+), suits=(\d+)", str(refusal.value)).groups())
        assert solve(replace(rules, ranks=ranks, suits=suits)).states < 200_000
