"""Our policies, as OpenSpiel's algorithms take them."""

import numpy as np
import pytest
from spiel_games import SMALL, dealt, load, load_turn_based, openspiel, pyspiel

from krig_env import Rules, exploitability
from krig_env.engine import Games
from krig_env.policies.players import player_for
from krig_env.policies.seating import Seating

KrigPolicy = openspiel.KrigPolicy


def stubborn(observations, masks, state):
    """Its choice turns on every observation so far."""
    state[:, 0] += observations.sum(axis=1)
    return (10 * state[:, 0]).astype(int) % 3


stubborn.state_size = 1


def sorted_odds(observations, masks):
    return (100 * observations[:, 18:].sum(axis=1)).astype(int) % 3


sorted_odds.observation = "odds"
sorted_odds.sort_hand = True


def test_their_exploitability_is_ours_where_nothing_stays_hidden():
    """A seat's own three cards tell it the other's, and `highest` ignores their order."""
    from open_spiel.python.algorithms.exploitability import exploitability as theirs

    rules = Rules(ranks=2, suits=3, variant="choose", pickup="high_first", max_rounds=4)
    game = load_turn_based(rules)
    found = theirs(game, KrigPolicy(game, "highest"))
    assert found > 0
    assert found == pytest.approx(exploitability(rules, "highest"))


@pytest.mark.parametrize("policy", ["saver", "counter", stubborn, sorted_odds])
def test_our_policies_play_there_as_they_do_here(policy):
    """One game with shuffles, layer by layer, with both seats played by the policy."""
    rules = Rules(variant="choose", max_rounds=60)
    games = Games(rules)
    seating = Seating(games)
    seating.assign([player_for(policy, rules)] * 2)
    games.start(3, 0)
    layers = seating.run_to_end()
    next(layers)  # the deal

    game = load_turn_based(rules)
    wrapped = KrigPolicy(game, policy)
    piles = games.piles()
    state = dealt(game, piles)
    for _ in layers:
        for seat, chosen in enumerate(games.read("slot", 0)):
            slot = chosen if chosen in state.legal_actions() else 0
            assert wrapped.action_probabilities(state, seat)[slot] == 1
            state.apply_action(slot)
        for pile, old_pile in zip(games.piles(), piles, strict=True):
            if state.is_chance_node():  # it draws the won cards, but for the last
                for card in pile[len(old_pile) - 1 : -1]:
                    state.apply_action(card)
        piles = games.piles()
    assert state.is_terminal()
    assert games.read("layers", 0) > 20


def test_a_random_policy_gives_its_probabilities():
    game = load(SMALL)
    state = dealt(game, [[2, 2, 3], [3, 4, 4]])
    probabilities = KrigPolicy(game, "random").action_probabilities(state, 0)
    assert probabilities == dict.fromkeys(range(3), 1 / 3)


@pytest.mark.parametrize(
    ("attributes", "why"),
    [({"observation": "full"}, "hides cards"), ({"searches": True}, "no fixed probabilities")],
)
def test_a_policy_that_sees_all_or_searches_is_refused(attributes, why):
    def policy(observations, masks, position=None):
        return np.argmax(masks, axis=1)

    vars(policy).update(attributes)
    with pytest.raises(ValueError, match=why):
        KrigPolicy(load(SMALL), policy)


def test_another_game_is_refused():
    with pytest.raises(TypeError, match="must be python_krig"):
        KrigPolicy(pyspiel.load_game("kuhn_poker"), "top")
