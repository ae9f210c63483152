"""Kernels that deal, step and observe a batch of games, each in one call."""

from krig_env.engine.counter import counter_slot
from krig_env.engine.flow import advance, start, start_notes
from krig_env.engine.jit import FIXED, Kernel, inline, row
from krig_env.engine.observe import observe, write_mask
from krig_env.engine.policies import COUNTER, choose, counts, scripted_slot
from krig_env.engine.rewards import ending, potential, reward
from krig_env.engine.state import CAP, PLAYING, U64, Array, Game, Setup, has, players

AGENT = 0


@Kernel
def start_games(games: Array, setup: Array, notes: Array, rows: Array) -> None:
    for i in rows:
        start(games[i], setup[0], row(notes, i))


@Kernel
def start_all_notes(games: Array, setup: Array, notes: Array) -> None:
    for i in range(len(games)):
        start_notes(games[i], setup[0], row(notes, i))


@Kernel
def observe_games(
    games: Array,
    setup: Array,
    notes: Array,
    rows: Array,
    seat: int,
    kind: int,
    observations: Array,
    masks: Array,
) -> None:
    for k, i in enumerate(rows):
        observe(games[i], setup[0], row(notes, i), seat, kind, observations[k])
        write_mask(games[i], setup[0], seat, masks[k])


@Kernel
def suggest_slots(games: Array, setup: Array, notes: Array, policy: int, slots: Array) -> None:
    for i in range(len(games)):
        game = games[i]
        if notes is not None and policy == COUNTER and counts(game, AGENT):
            slots[i] = counter_slot(game, setup[0], notes[i, AGENT], AGENT)
        else:
            slots[i] = scripted_slot(game, setup[0], AGENT, policy) * has(game.laying, AGENT)


@Kernel
def step_seats(games: Array, setup: Array, notes: Array, rewards: Array, ends: Array) -> None:
    """Lay a layer in each game that is not over, and report on every seat."""
    rules = setup[0]
    for i in range(len(games)):
        game = games[i]
        if game.end != PLAYING:
            continue
        for seat in range(players(game, rules)):
            rewards[i, seat] = potential(game, rules, seat)
        choose(game, rules, row(notes, i))
        advance(game, rules, row(notes, i))
        for seat in range(players(game, rules)):
            rewards[i, seat] = reward(game, rules, seat, rewards[i, seat])
            ends[i, seat] = ending(game, seat)


@Kernel
def step_one(
    games: Array, setup: Array, notes: Array, slot: int, observation: Array, mask: Array
) -> tuple[float, int, int, int]:
    """Step the agent of game 0. Returns its reward, its ending, the rounds and the wars."""
    game, rules = games[0], setup[0]
    game.slot[AGENT], before = slot, potential(game, rules, AGENT)
    choose(game, rules, row(notes, 0))
    advance(game, rules, row(notes, 0))
    observe(game, rules, row(notes, 0), AGENT, rules.observation, observation)
    write_mask(game, rules, AGENT, mask)
    return reward(game, rules, AGENT, before), ending(game, AGENT), game.rounds, game.wars


@inline
def out_of_time(game: Game, rules: Setup) -> bool:
    return 0 < rules.max_layers <= game.layers


@Kernel
def step_agents(
    games: Array,
    setup: Array,
    notes: Array,
    slots: Array,
    observations: Array,
    masks: Array,
    rewards: Array,
    flags: Array,
    totals: Array,
    finished: Array,
) -> int:
    """Step the agent of every game; one whose episode was over starts its next game instead.

    `flags` gets terminated and truncated, `totals` the rounds and wars, and `finished` the row and
    ending of each episode that ended. Returns their number, or -1 and moves nothing if a slot is
    out of range.
    """
    rules = setup[0] if FIXED is None else FIXED[0]
    bad = False
    for i in range(len(games)):
        bad |= U64(slots[i]) >= U64(rules.hand)
    if bad:
        return -1
    ended = 0
    for i in range(len(games)):
        game = games[i]
        if ending(game, AGENT) != PLAYING or out_of_time(game, rules):
            game.number += U64(1)
            start(game, rules, row(notes, i))
            rewards[i] = 0.0
        else:
            game.slot[AGENT], before = slots[i], potential(game, rules, AGENT)
            choose(game, rules, row(notes, i))
            advance(game, rules, row(notes, i))
            rewards[i] = reward(game, rules, AGENT, before)
        observe(game, rules, row(notes, i), AGENT, rules.observation, observations[i])
        write_mask(game, rules, AGENT, masks[i])
        totals[0, i], totals[1, i] = game.rounds, game.wars
        end, late = ending(game, AGENT), out_of_time(game, rules)
        flags[0, i] = flags[1, i] = False
        if end != PLAYING or late:
            flags[0, i], flags[1, i] = end not in (PLAYING, CAP), end == CAP or late
            finished[0, ended], finished[1, ended] = i, end
            ended += 1
    return ended
