"""The engine against the plain statement of the rules, and against known games."""

import json
import random
from collections import Counter
from dataclasses import replace
from itertools import permutations

import generate
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import Reference, play_classic

from krig_env import Rules, play, simulate
from krig_env.core.pickups import PICKUPS, pickup, reads
from krig_env.core.rules import beyond_deck, check_deal
from krig_env.engine import SCRIPTED_POLICIES, Games
from krig_env.engine.scripted.policies import scripted
from krig_env.policies.players import player_for
from krig_env.policies.seating import Seating


def follow(rules, deal, seed, policies):
    """Play both statements of the rules side by side. A None policy lays any slot, empty or not."""
    games = Games(rules, deal=deal)
    seating = Seating(games)
    seating.assign([policy and player_for(policy) for policy in policies])
    games.start(seed, 0)
    rng = random.Random(seed)
    cards = sorted(sum(games.piles(), []))
    layers = seating.run_to_end()
    next(layers)

    def engine_order(seat, loose):
        order = games.piles()[seat][-len(loose) :]
        assert sorted(order) == sorted(loose)
        return order

    plain = Reference(rules, games.piles(), engine_order)
    while plain.end is None:
        chosen = [None if policy else rng.randrange(rules.slots) for policy in policies]
        for seat, slot in enumerate(chosen):
            seating.set_slot(seat, slot or 0)
        next(layers)
        slots = games.read("slot", 0).tolist()
        for seat in filter(plain.lays, plain.seats):
            assert slots[seat] in (plain.slots(seat, policies[seat]) if policies[seat] else chosen)
        plain.layer(slots)
        scene = games.scene(reveal=True)
        table = [] if scene.taker is not None else [(x.layer, x.seat, x.card) for x in scene.table]
        assert table == [
            (i, *laid) for i, layer in enumerate(plain.table) for laid in layer.items()
        ]
        assert games.piles() == [plain.held(seat) for seat in plain.seats]
        assert (scene.end, scene.rounds, scene.wars) == (plain.end, plain.rounds, plain.wars)
        assert {i for i, seat in enumerate(scene.seats) if seat.out} == plain.out
        assert [list(seat.side) for seat in scene.seats] == plain.sides
        if rules.variant == "choose":
            assert [list(seat.hand) for seat in scene.seats] == plain.hands
        if plain.end is None:
            assert [seat.lays for seat in scene.seats] == [*map(plain.lays, plain.seats)]
        assert sorted(sum(games.piles(), [card for *_, card in table])) == cards


@settings(max_examples=500)
@given(generate.games(), generate.seeds, st.data())
@pytest.mark.plain_python
def test_engine_agrees_with_the_plain_rules_and_keeps_every_card(game, seed, data):
    rules, deal = game
    policies = [data.draw(st.sampled_from([None] * 4 + generate.FORGETFUL)) for _ in deal]
    follow(rules, data.draw(st.sampled_from([deal, None])), seed, policies)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(),
        Rules(ranks=16, variant="choose", hand=8),  # the smallest ring, filled
        Rules(players=8, suits=32, face_down=16, variant="choose", hand=8, max_rounds=40),
        Rules(players=3, ranks=64, suits=6, pickup="newest_first", max_rounds=300),
        Rules(ranks=1, suits=32, face_down=16, short="last_card"),
    ],
)
def test_engine_agrees_at_the_limits(rules):
    for seed in range(3):
        follow(rules, None, seed, [None] * rules.players)


@settings(max_examples=400)
@given(generate.games(pickups=generate.FIXED_PICKUPS, variants=["classic"]), st.integers(1, 700))
def test_cycles_are_found_at_their_first_repeat(game, max_rounds):
    rules, deal = replace(game[0], max_rounds=max_rounds), game[1]
    result = play(rules, deal=deal)
    found = result.end, result.rounds, result.cycle_length, result.piles
    assert found == play_classic(rules, deal)
    if result.end == "cycle":
        assert play(replace(rules, max_rounds=result.rounds), deal=deal) == result
        if result.rounds > 1:
            early = replace(rules, max_rounds=result.rounds - 1)
            capped = play(early, deal=deal)
            assert (capped.end, capped.rounds, None, capped.piles) == play_classic(early, deal)
            assert capped.end == "cap"


def test_long_cycles_agree_with_remembering_every_round():
    rules, lengths = Rules(pickup="winner_first", ranks=27, suits=1), []
    for seed in range(12):
        cards = random.Random(seed).sample(rules.deck, 27)
        deal = [cards[:14], cards[14:]]
        result = play(rules, deal=deal)
        assert (result.end, result.rounds, result.cycle_length) == play_classic(rules, deal)[:3]
        lengths.append(result.cycle_length or 0)
    assert max(lengths) > 256  # longer than the search's first span


@given(
    generate.games(pickups=[one for one in generate.FIXED_PICKUPS if "seat" not in reads(one)]),
    st.data(),
)
def test_rotating_the_seats_rotates_the_result(game, data):
    rules, deal = game
    steady = [name for name in generate.FORGETFUL if "die" not in SCRIPTED_POLICIES[name].reads]
    policies, by = [data.draw(st.sampled_from(steady)) for _ in deal], data.draw(st.integers(1, 7))
    by %= rules.players
    one = play(rules, deal=deal, policies=policies)
    other = play(rules, deal=deal[by:] + deal[:by], policies=policies[by:] + policies[:by])
    winner = None if one.winner is None else (one.winner - by) % rules.players
    assert other == replace(one, winner=winner, piles=one.piles[by:] + one.piles[:by])


@pytest.mark.parametrize(
    ("rules", "deal", "expected"),
    [
        ({}, [[9, 2, 14], [9, 3, 5]], {"winner": 0, "rounds": 1, "wars": 1}),
        ({}, [[9, 14], [9, 3, 5]], {"winner": 1}),
        ({}, [[9, 14], [9, 3]], {"end": "draw", "winner": None, "piles": [[], []]}),
        ({"short": "last_card"}, [[9, 14], [9, 3, 5]], {"winner": 0}),
        ({"short": "draw"}, [[9, 14], [9, 3, 5]], {"end": "draw", "piles": [[], [5]]}),
        ({"players": 3}, [[9, 2, 3], [9, 2, 4], [5, 2, 14]], {"winner": 2}),
        ({"players": 3, "war": "tied"}, [[9], [9], [5, 2]], {"winner": 2, "rounds": 1}),
        (
            {"pickup": "winner_first", "max_rounds": 9},
            [[1, 3, 5], [2, 4]],
            {"end": "cycle", "cycle_length": 6, "rounds": 9},
        ),
        ({"pickup": "winner_first", "max_rounds": 8}, [[1, 3, 5], [2, 4]], {"end": "cap"}),
        ({"pickup": "loser_first"}, [[1, 3], [4, 2]], {"winner": 1, "rounds": 6}),
        ({"max_rounds": 1}, [[127], [1]], {"end": "won", "winner": 0}),
        (
            {"pickup": "winner_stack", "max_rounds": 1},
            [[9, 2, 14], [9, 3, 5, 6]],
            {"piles": [[9, 2, 14, 9, 3, 5], [6]]},
        ),
        (
            {"pickup": "loser_stack", "max_rounds": 1},
            [[9, 2, 14], [9, 3, 5, 6]],
            {"piles": [[9, 3, 5, 9, 2, 14], [6]]},
        ),
    ],
)
@pytest.mark.plain_python
def test_worked_examples(rules, deal, expected):
    result = play(Rules(**rules), deal=deal, seed=0)
    assert {name: getattr(result, name) for name in expected} == expected


def test_published_deals(published):
    cases = [json.loads(line) for line in (published / "deals.jsonl").read_bytes().splitlines()]
    assert len(cases) > 40
    for case in cases:
        result = play(Rules(**case["rules"]), deal=case["deal"])
        assert {name: getattr(result, name) for name in case["expect"]} == case["expect"], case


@pytest.mark.parametrize(("players", "each"), [(2, 26), (3, 17), (4, 13), (8, 6)])
@pytest.mark.plain_python
def test_the_deal_is_even_and_sets_the_rest_aside(players, each):
    games = Games(Rules(players=players))
    games.start(1, 0)
    assert [len(pile) for pile in games.piles()] == [each] * players
    assert beyond_deck(Rules(), games.piles()) == []


@given(generate.rules(), generate.seeds)
@pytest.mark.plain_python
def test_slot_0_is_the_classic_game_whatever_the_policies_draw(rules, seed):
    classic = play(replace(rules, variant="classic"), seed=seed, policies="random")
    if classic.end != "cycle":
        assert play(replace(rules, variant="choose"), seed=seed) == classic


@pytest.mark.plain_python
def test_a_policys_random_numbers_never_move_the_cards():
    rules = Rules(variant="choose", hand=1)
    assert play(rules, seed=5, policies="random") == play(rules, seed=5)


@pytest.mark.parametrize("order", PICKUPS)
@pytest.mark.parametrize("policy", generate.FORGETFUL)
@pytest.mark.plain_python
def test_every_declared_pickup_and_policy_agrees_with_the_plain_rules(order, policy):
    for players in (2, 3):
        rules = Rules(players, ranks=4, suits=3, pickup=order, variant="choose", max_rounds=25)
        follow(rules, None, players, [policy, None, policy][:players])


def test_two_jokers_make_the_game_last_its_known_length():
    """497.7 ± 1.1 is from an independent simulator. We allow that and four of our own errors."""
    summary = simulate(Rules(jokers=2), games=100_000, seed=0)
    assert summary.mean_rounds == pytest.approx(497.7, abs=1.1 + 4 * summary.sd_rounds / 316)
    assert play(Rules(jokers=2), deal=[[15, 2, 3], [15, 2, 14]]).wars == 1


def test_three_aces_beat_one_as_often_as_is_known():
    """69.9% ± 0.3 is from an independent simulator; 0.6 points are four of our own errors."""
    deal = [[14, 14, 14, ...], [14, ...]]
    wins = simulate(Rules(), games=100_000, seed=0, deal=deal, shuffle=True).wins[0]
    assert wins / 100_000 == pytest.approx(0.699, abs=0.003 + 0.006)


def test_a_partial_deal_keeps_its_cards_and_draws_the_rest_uniformly():
    rules, size = Rules(ranks=3, suits=2), 6000
    games = Games(rules, size, deal=check_deal(rules, [[None, 4], [4, ...]]))
    games.start(0, np.arange(size))
    counts = Counter(str(games.piles(row)) for row in range(size))
    drawn = {*permutations([2, 2, 3, 3], 3)}
    assert {*counts} == {str([[a, 4], [4, b, c]]) for a, b, c in drawn}
    assert max(abs(count - 1000) for count in counts.values()) < 4.5 * 29  # standard errors


@pytest.mark.parametrize(
    ("deal", "cause"),
    [
        ([[..., 2], [3]], "must come last"),
        ([[14] * 5, [None]], "more of card 14"),
        ([[15, ...], [2]], "more jokers"),
        ([[None] * 30, [...]], "asks for 56 cards"),
        ([[*range(2, 15)] * 2 + [2, ...], [3]], "has 27 already"),
    ],
)
def test_a_partial_deal_must_fit_the_deck(deal, cause):
    with pytest.raises(ValueError, match=cause):
        play(Rules(), deal=deal)


@pytest.mark.parametrize(
    ("declare", "home", "known"),
    [(pickup, "pickups.py", PICKUPS), (scripted, "policies.py", SCRIPTED_POLICIES)],
)
def test_a_declaration_in_a_users_file_says_where_it_belongs(declare, home, known):
    def mine():
        return 0

    with pytest.raises(ValueError, match=f"belongs in .*{home}"):
        declare(mine)
    assert "mine" not in known
