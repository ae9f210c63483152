"""The graph of a small game, found by running the engine down every choice and every shuffle.

A node is a game that is about to lay a layer or to shuffle a seat's loose cards. It is stored as a
key: the fields that the future depends on, with cards whose order cannot matter sorted. The first
nodes have no key: they are the endings, a win for each seat and then a draw.
"""

import numpy as np

from krig_env.engine.chance import mix
from krig_env.engine.flow import deal_deck, deal_given
from krig_env.engine.jit import Kernel, compiled, copy_record, inline, scratch
from krig_env.engine.layer import judge, lay, ready, settle
from krig_env.engine.policies import OUTSIDE, RANDOM, scripted_slot
from krig_env.engine.state import (
    DRAW,
    FROM_DECK,
    I64,
    PLAYING,
    SHUFFLED,
    SIDE_PILE,
    U64,
    WON,
    Array,
    Game,
    Setup,
    card_at,
    entry,
    first,
    has,
    players,
    put,
    unpack,
)
from krig_env.rules import MAX_CARDS, MAX_PLAYERS, Rules

MOST_KEY_BYTES = 8 + 7 * MAX_PLAYERS + 3 * MAX_CARDS
NODES, ROWS, EDGES, DONE = range(4)  # places in `counts`


def key_size(rules: Rules, cards: int) -> int:
    """In bytes. A table card takes more if the pickup depends on who laid it, and when."""
    per_card = 1 if rules.pickup in ("shuffled", "side_pile") else 3
    return 6 + 7 * rules.players + per_card * cards


@inline
def unordered_table(rules: Setup) -> bool:
    return rules.pickup == SHUFFLED or rules.pickup == SIDE_PILE


@compiled
def pack(game: Game, rules: Setup, key: Array) -> None:
    key[:] = 0
    key[0], key[1], key[2], key[3] = game.alive, game.fight, game.laying, game.downs
    key[4], key[5], at = game.table_size, game.table_size >> 8, 6
    for seat in range(players(game, rules)):
        count, loose = game.count[seat], game.loose[seat] * has(game.shuffling, seat)
        for size in (I64(count), I64(game.side[seat]), I64(loose)):
            key[at], key[at + 1] = size, size >> 8
            at += 2
        key[at] = game.hand[seat]
        at += 1
        for place in range(count):
            key[at + place] = card_at(game, seat, place)
        at += count
        sort(key[at - max(loose, game.side[seat]) : at])
    new_layer = 1
    for i in range(game.table_size):
        layer, seat, key[at] = unpack(game.table[i])
        at += 1
        if not unordered_table(rules):
            new_layer = i == 0 or layer != unpack(game.table[i - 1])[0]
            key[at], key[at + 1] = seat, new_layer
            at += 2
    if unordered_table(rules):
        sort(key[at - game.table_size : at])


@compiled
def unpack_key(key: Array, rules: Setup, game: Game) -> None:
    game.alive, game.fight, game.laying, game.downs = key[0], key[1], key[2], key[3]
    game.table_size, at = two_bytes(key, 4), 6
    game.end, game.rounds, game.shuffling = PLAYING, -2, 0  # far from the cap on rounds
    for seat in range(players(game, rules)):
        game.count[seat], game.side[seat] = two_bytes(key, at), two_bytes(key, at + 2)
        game.loose[seat], game.hand[seat] = two_bytes(key, at + 4), key[at + 6]
        game.shuffling |= (game.loose[seat] > 0) << seat
        at += 7
        for place in range(game.count[seat]):
            put(game, seat, place, I64(key[at + place]))
        at += game.count[seat]
    game.layer = 0
    for i in range(game.table_size):
        ordered = not unordered_table(rules)
        game.layer += key[at + 2] if ordered else 1  # only the order of layers matters
        seat = I64(key[at + 1]) if ordered else 0
        game.table[i] = entry(game.layer - 1, seat, I64(key[at]))
        at += 3 if ordered else 1


@inline
def two_bytes(key: Array, at: int) -> int:
    return I64(key[at]) + 256 * I64(key[at + 1])


@inline
def sort(cards: Array) -> None:
    for i in range(1, len(cards)):
        while i > 0 and cards[i - 1] > cards[i]:
            cards[i - 1], cards[i] = cards[i], cards[i - 1]
            i -= 1


@compiled
def next_order(cards: Array) -> bool:
    """Step to the next different order of some cards. From sorted, that visits each one once."""
    i = len(cards) - 2
    while i >= 0 and cards[i] >= cards[i + 1]:
        i -= 1
    if i < 0:
        return False
    j = len(cards) - 1
    while cards[j] <= cards[i]:
        j -= 1
    cards[i], cards[j] = cards[j], cards[i]
    sort(cards[i + 1 :])
    return True


@compiled
def find_slot(keys: Array, index: Array, key: Array) -> int:
    """Where a key is in the hash table `index`, or the empty place where it belongs."""
    code = U64(0)
    for byte in key:
        code = code * U64(1099511628211) + byte
    slot = I64(mix(code) >> U64(1)) & (len(index) - 1)
    while index[slot]:
        differ = 0
        for i in range(len(key)):
            differ |= key[i] != keys[index[slot], i]
        if not differ:
            break
        slot = (slot + 1) & (len(index) - 1)
    return slot


@compiled
def add_edge(game: Game, rules: Setup, graph: Array) -> bool:
    """Add an edge from the open row to `game`, as a new node if need be. False if full."""
    keys, index, _, _, targets, _, counts = graph
    if counts[NODES] == len(keys) or counts[EDGES] == len(targets):
        return False
    if game.end == WON or game.end == DRAW:
        node = first(game.alive) if game.end == WON else rules.players
    else:
        pack(game, rules, keys[counts[NODES]])
        slot = find_slot(keys, index, keys[counts[NODES]])
        if index[slot] == 0:
            index[slot] = counts[NODES]
            counts[NODES] += 1
        node = index[slot]
    targets[counts[EDGES]] = node
    counts[EDGES] += 1
    return True


@inline
def close_row(graph: Array) -> None:
    _, _, _, row_ends, _, _, counts = graph
    counts[ROWS] += 1
    row_ends[counts[ROWS]] = counts[EDGES]


@Kernel
def explore(games: Array, setup: Array, _notes: None, graph: Array, most: int) -> bool:
    """Follow up to `most` more nodes. Returns False if the graph has run out of room.

    A node has a row of equally likely edges for each slot of a seat 0 whose policy is OUTSIDE, and
    otherwise one. Row 0 is the deal. `counts` keeps the place between calls.
    """
    keys, _, first_rows, _, _, opens_round, counts = graph
    game, child, rules = games[0], games[1], setup[0]
    if counts[ROWS] == 0 and not add_deals(game, rules, graph):
        return False
    for _ in range(most):
        node = counts[DONE]
        if node == counts[NODES]:
            break
        unpack_key(keys[node], rules, game)
        first_rows[node], opens_round[node] = counts[ROWS], game.layer == 0 and not game.shuffling
        if game.shuffling:
            if not add_shuffles(game, child, rules, graph):
                return False
        elif not add_layers(game, child, rules, graph):
            return False
        counts[DONE] += 1
    first_rows[counts[DONE]] = counts[ROWS]
    return True


@inline
def add_deals(game: Game, rules: Setup, graph: Array) -> bool:
    deck = scratch(MAX_CARDS, np.int8)[: rules.ranks * rules.suits]
    for i in range(len(deck)):
        deck[i] = rules.deal[i]
    more = True
    while more:
        if rules.dealing == FROM_DECK:
            deal_deck(game, rules, deck)
        else:
            deal_given(game, rules)
        if not add_edge(game, rules, graph):
            return False
        more = rules.dealing == FROM_DECK and next_order(deck)
    close_row(graph)
    return True


@inline
def add_shuffles(game: Game, child: Game, rules: Setup, graph: Array) -> bool:
    """In place of `shuffle_loose`: every order of one seat's loose cards."""
    seat = first(game.shuffling)
    start = game.count[seat] - game.loose[seat]
    cards = scratch(MAX_CARDS, np.int8)[: game.loose[seat]]
    for i in range(len(cards)):
        cards[i] = card_at(game, seat, start + i)
    copy_record(child, game)
    child.shuffling &= child.shuffling - 1
    more = True
    while more:
        for i in range(len(cards)):
            put(child, seat, start + i, I64(cards[i]))
        if not add_edge(child, rules, graph):
            return False
        more = next_order(cards)
    close_row(graph)
    return True


@inline
def add_layers(game: Game, child: Game, rules: Setup, graph: Array) -> bool:
    """The layer, for every slot of a free seat 0 and every roll of the `random` seats' dice."""
    choices, rolls = scratch(MAX_PLAYERS, np.int64), 1
    for seat in range(players(game, rules)):
        policy, choices[seat] = game.policy[seat], 1
        if policy in (RANDOM, OUTSIDE):
            choices[seat] = max(1, game.hand[seat] * has(game.laying, seat))
            rolls *= choices[seat] if policy == RANDOM else 1
        else:
            game.slot[seat] = scripted_slot(game, rules, seat, policy)
    for own in range(choices[0] if game.policy[0] == OUTSIDE else 1):
        for roll in range(rolls):
            copy_record(child, game)
            for seat in range(players(game, rules)):
                if game.policy[seat] == OUTSIDE:
                    child.slot[seat] = own
                elif game.policy[seat] == RANDOM:
                    roll, child.slot[seat] = roll // choices[seat], roll % choices[seat]
            lay(child, rules)
            settle(child, rules, judge(child, rules))
            if not add_edge(child, rules, graph):
                return False
        close_row(graph)
    return True


@Kernel
def find_nodes(
    games: Array, setup: Array, _notes: None, keys: Array, index: Array, out: Array
) -> None:
    """The node of each game, or 0 if it has none."""
    key = scratch(MOST_KEY_BYTES, np.uint8)[: keys.shape[1]]
    for i in range(len(games)):
        ready(games[i], setup[0])
        pack(games[i], setup[0], key)
        out[i] = index[find_slot(keys, index, key)]
