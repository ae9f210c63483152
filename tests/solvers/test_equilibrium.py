"""Perfect play with open cards, and exploitability."""

import json
import pickle
from dataclasses import asdict, replace
from decimal import Decimal, localcontext

import generate
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.sparse import csr_array

import krig_env
from krig_env import Rules, equilibrium, exploitability, seats_env, simulate, solve
from krig_env.core.pickups import reads
from krig_env.solvers import equations
from krig_env.solvers.chain import best_reply, start_values
from krig_env.solvers.graph import Graph, explore
from krig_env.solvers.matrix import solve_matrices
from krig_env.solvers.minimax import PAY
from krig_env.solvers.solve import check_game

THREE, FOUR = (Rules(ranks=ranks, suits=2, variant="choose") for ranks in (3, 4))
# Here the seat that leads must take a risk to win, and the rarer it does so the safer it is.
WAITING = replace(THREE, pickup="loser_first", refill="each")


def disguised(policy):
    """As any user's function, for which the solver keeps all that "full" shows."""

    def function(observations, masks):
        return policy(observations)

    function.observation = "full"
    return function


def discounted_reply(rules, policy, deal=None):
    players, piles = check_game(rules, [policy], deal)
    return discounted_value(explore(rules, piles, [None, *players], str, sort=True).graph)


def discounted_value(graph):
    """Seat 0's best reply in 80 digits, with a discount of 1e-40 that makes the answer unique."""
    moves = graph.moves.tolil()
    with localcontext(prec=80):
        pairs = zip(moves.rows, moves.data, strict=True)
        rows = [dict(zip(to, map(Decimal, chances), strict=True)) for to, chances in pairs]
        keep = 1 - Decimal("1e-40")
        rows = [{to: keep * p / sum(row.values()) for to, p in row.items()} for row in rows]
        nodes, firsts = range(3, graph.nodes), graph.first_rows
        chosen = {node: rows[firsts[node]] for node in nodes}
        while True:
            values, changed = eliminate(chosen), False

            def mean(row, values=values):
                return sum(p * values[to] for to, p in row.items())

            for node in nodes:
                best = max(rows[firsts[node] : firsts[node + 1]], key=mean)
                if mean(best) > values[node] + Decimal("1e-60"):
                    chosen[node], changed = best, True
            if not changed:
                return float(values[3])


def eliminate(chosen):
    """Gaussian elimination, from the last node to the first."""
    rows, order = {node: dict(row) for node, row in chosen.items()}, sorted(chosen)
    for node in reversed(order):
        row = rows[node]
        leaves = 1 - row.pop(node, 0)
        rows[node] = row = {to: p / leaves for to, p in row.items()}
        for other in range(3, node):
            if share := rows[other].pop(node, 0):
                for to, p in row.items():
                    rows[other][to] = rows[other].get(to, 0) + share * p
    values = {0: Decimal(1), 1: Decimal(-1), 2: Decimal(0)}
    for node in order:
        values[node] = sum(p * values[to] for to, p in rows[node].items())
    return values


@pytest.mark.parametrize("shape", [(1, 3), (2, 2), (3, 2), (3, 3), (4, 5)])
def test_matrix_games_agree_with_linear_programming(shape):
    dice = np.random.default_rng(0)
    pays = np.concatenate([dice.normal(size=(15, *shape)), dice.integers(-1, 2, (15, *shape))])
    for pay, own, other in zip(pays, *solve_matrices(pays, 1e-15), strict=True):
        least = linprog(-np.ones(shape[1]), pay + 10, np.ones(shape[0])).fun
        sure = (own @ pay).min(), (pay @ other).max()
        assert sure == pytest.approx([-1 / least - 10] * 2, abs=1e-9)
        assert (own.sum(), other.sum(), min(*own, *other) >= 0) == pytest.approx((1, 1, True))


@pytest.mark.parametrize(
    ("rules", "states", "random", "striker"),
    [(THREE, 647, 0.3655498, 0.6), (FOUR, 45_738, 0.4988305, 0.5357143)],
)
def test_the_figures_of_an_independent_solver(rules, states, random, striker):
    perfect = equilibrium(rules)
    assert (perfect.value, perfect.states, perfect.gap < 1e-8) == (0, states, True)
    assert exploitability(rules, perfect.policy) == pytest.approx(0, abs=1e-7)
    assert exploitability(rules, "random") == pytest.approx(random, abs=1e-7)
    assert exploitability(rules, "striker") == pytest.approx(striker, abs=1e-7)


def test_a_deal_of_four_ranks_has_its_value_from_either_seat():
    deal = [[5, 2, 3, 4], [4, 3, 5, 2]]
    perfect = equilibrium(FOUR, deal)
    assert perfect.value == pytest.approx(-0.1531286, abs=1e-7)
    assert exploitability(FOUR, perfect.policy, deal) == pytest.approx(perfect.value, abs=1e-7)
    games = 10_000
    sample = simulate(FOUR, games=games, seed=0, deal=deal, policies=perfect.policy)
    # A game pays -1 to 1, so this is over five standard errors.
    assert (sample.wins[0] - sample.wins[1]) / games == pytest.approx(perfect.value, abs=0.05)


@settings(max_examples=40)
@given(generate.rules(variants=["choose"]), st.sampled_from([(3, 2), (2, 3), (4, 1)]), st.data())
def test_nothing_exploits_an_equilibrium_in_either_seat(rules, deck, data):
    assume(rules.pickup != "seat")
    jokers = data.draw(st.integers(0, 2)) * (deck == (4, 1))
    rules = replace(rules, players=2, ranks=deck[0], suits=deck[1], jokers=jokers)
    cards, cut = data.draw(st.permutations(rules.deck)), data.draw(st.integers(1, 3))
    deal = [cards[:cut], [None, None, *cards[cut + 2 :]][: len(cards) - cut]]
    perfect = equilibrium(rules, deal)
    policy = disguised(perfect.policy)
    assert exploitability(rules, policy, deal) == pytest.approx(perfect.value, abs=1e-7)
    assert exploitability(rules, policy, deal[::-1]) == pytest.approx(-perfect.value, abs=1e-7)


@pytest.mark.parametrize(
    "rules",
    [
        WAITING,
        replace(THREE, pickup="winner_first", face_down=0),
        replace(THREE, pickup="high_first", refill="each", hand=2),
        replace(THREE, ranks=2, suits=4, pickup="newest_first", refill="each", face_down=0),
        replace(THREE, refill="each"),
    ],
)
def test_endless_games_agree_with_a_method_that_has_one_answer(rules):
    for name in ("striker", "lowest", "random"):
        assert exploitability(rules, name) == pytest.approx(discounted_reply(rules, name), abs=1e-9)
    perfect = equilibrium(rules)
    assert 0 <= discounted_reply(rules, perfect.policy) + 1e-12 <= perfect.gap + 1e-9 < 1e-7


def test_a_reply_that_cannot_win_stalls_for_ever():
    rules = Rules(ranks=5, suits=1, variant="choose", pickup="winner_first")
    deal = [[2, 5], [3, 4, 6]]
    assert solve(rules, policies="top", deal=deal).wins == pytest.approx([0, 1])
    assert exploitability(rules, "top", deal) == 0 == discounted_reply(rules, "top", deal)


@pytest.mark.parametrize("factored", [1000, 0])  # with 0, as a large game is solved
@pytest.mark.parametrize("rarely", [0, 1e-3, 1e-6, 1e-9])
def test_a_reply_waits_for_a_rare_mistake(rarely, factored, monkeypatch):
    """Random graphs whose every move goes astray that rarely. The only sure ending is a loss.

    Below 1e-3 a move goes astray to an ending, since a wait for three such mistakes in a row is
    past the limit that docs/exact.md states.
    """
    monkeypatch.setattr(equations, "SOON_FACTORED", factored)
    dice, shapes, found = np.random.default_rng(0), np.array([[0, 0]] * 3 + [[2, 1]] * 9), set()
    for _ in range(15):
        targets = dice.choice([1, *range(3, 12)], 18), dice.choice(12 if rarely >= 1e-3 else 3, 18)
        usual, astray = np.eye(12)[[*targets]]
        graph = Graph(3, shapes, csr_array((1 - rarely) * usual + rarely * astray))
        value = best_reply(graph, start_values(graph, PAY), str)[2][0, 3]
        assert value == pytest.approx(discounted_value(graph), abs=1e-7)
        found.add(round(value, 1))
    assert (max(found) > 0.3) == (rarely > 0)


def test_a_game_with_no_best_mix_gets_its_value_and_a_mix_near_enough():
    rules, deal = WAITING, [[3, 3, 4], [2, 2, 4]]
    perfect = equilibrium(rules, deal)
    assert perfect.value == pytest.approx(1, abs=1e-10)
    assert -1 < discounted_reply(rules, perfect.policy, deal[::-1]) < -1 + 1e-7


@pytest.mark.parametrize(
    "changes",
    [
        {"ranks": 4, "pickup": "loser_first", "short": "draw"},  # full Newton steps go in circles
        {
            "ranks": 4,
            "face_down": 2,
            "pickup": "high_first",
            "short": "draw",
            "hand": 2,
            "refill": "each",
        },
    ],
)
def test_hard_games_are_solved(changes):
    rules = replace(THREE, **changes)
    perfect = equilibrium(rules)
    assert (perfect.value, perfect.gap < 1e-7) == (0, True)
    assert exploitability(rules, perfect.policy) == pytest.approx(0, abs=1e-7)


def test_where_floats_cannot_hold_a_perfect_mix_the_value_is_right_and_the_gap_says_so():
    """The winner needs chances like e, e² and e³, for an e as small as the error."""
    rules = replace(THREE, jokers=1, face_down=2, pickup="loser_stack", short="draw", refill="each")
    deal = [[3, 3, 5], [2, 2, 4]]
    perfect = equilibrium(rules, deal)
    assert perfect.value == pytest.approx(1, abs=1e-8)
    assert (
        1e-7 < 1 + discounted_reply(rules, perfect.policy, deal[::-1]) <= perfect.gap * 1.001 < 1e-3
    )


def test_the_policy_takes_one_observation_or_a_batch_under_its_own_rules():
    deal = [[2, 6, 4], [5, 3]]
    rules = Rules(ranks=5, suits=1, variant="choose")
    policy = equilibrium(rules, deal).policy
    env = seats_env(1, **asdict(rules), observation="full")
    seen = env.reset(seed=0, options={"deal": deal})[0][0]
    assert policy(seen).sum(axis=1) == pytest.approx([1, 1])
    assert (policy(seen[1]).shape, policy(seen[1])[2], len(repr(policy)) < 500) == ((3,), 0, True)
    with pytest.raises(ValueError, match=r"solved for other rules: pickup=shuffled \(here seat"):
        exploitability(replace(rules, pickup="seat"), policy)


def test_the_policy_survives_a_clusters_pickling():
    buffers = []
    head = pickle.dumps(equilibrium(THREE).policy, 5, buffer_callback=buffers.append)
    policy = pickle.loads(head, buffers=map(bytes, buffers))
    assert exploitability(THREE, policy) == pytest.approx(0, abs=1e-7)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: equilibrium(replace(THREE, players=3)), "for 2 players"),
        (lambda: exploitability(replace(THREE, players=3), "top"), "for 2 players"),
        (lambda: equilibrium(replace(THREE, pickup="seat")), "who sits where"),
        (lambda: exploitability(THREE, "counter"), "seat 1 .* remembers"),
        (lambda: equilibrium(Rules(variant="choose")), "too large"),
        (lambda: exploitability(Rules(variant="choose"), "top", [[14, ...], [...]]), "too large"),
    ],
)
def test_what_cannot_be_solved_is_refused(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("pickup", generate.FIXED_PICKUPS)
def test_only_a_pickup_that_reads_the_seat_depends_on_who_sits_where(pickup):
    """`equilibrium` rests on this. The deal has a war, and then the other seat wins a round."""
    deal, rules = [[3, 2, 5, 2, 6], [3, 4, 4, 7, 7]], Rules(pickup=pickup, max_rounds=2)
    one, other = (krig_env.play(rules, deal=piles).piles for piles in (deal, deal[::-1]))
    assert (one == other[::-1]) == ("seat" not in reads(pickup))


def test_the_command(krig, refused):
    game = "solve", "--ranks", 3, "--suits", 2, "--variant", "choose"
    content = json.loads(krig(*game, "--equilibrium", "--json")[1])
    assert content == {"value": 0, "gap": pytest.approx(0, abs=1e-8), "states": 647}
    assert "value for seat 0  1.0000000" in krig(*game, "--equilibrium", "--deal", "4 4 / 2 ?")[1]
    assert json.loads(krig(*game, "--exploitability", "striker", "--json")[1]) == {
        "exploitability": 0.6
    }
    assert "exploitability  0.3655498" in krig(*game, "--exploitability", "random")[1]
    assert "too large" in refused("solve", "--equilibrium")
    assert "not allowed with" in refused(*game, "--equilibrium", "--policies", "top")
