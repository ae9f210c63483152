"""`Tree`: the game as nodes and moves, for whoever wants to follow every branch.

At a node either chance draws one card, or the seats lay a layer. The rules are the engine's own:
only the deal and `shuffle_loose` are replaced, by draws that the caller chooses.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from krig_env.core.errors import KrigValueError
from krig_env.core.rules import MAX_CARDS, Piles, Rules
from krig_env.engine.asking import scripted_probabilities
from krig_env.engine.compiler import (
    I64,
    Bools,
    Floats,
    Ints,
    Kernel,
    Records,
    compiled,
    inline,
    row,
    stack_zeros,
)
from krig_env.engine.flow import begin_beliefs, deal, lay_and_settle, look_at_hands
from krig_env.engine.game.layer import ready
from krig_env.engine.game.rewards import final_reward
from krig_env.engine.game.state import (
    CARD_VALUES,
    NOBODY,
    PLAYING,
    Game,
    OptionalBeliefs,
    Params,
    SeatBeliefs,
    card_at,
    entry,
    first,
    has,
    layout,
    players,
    put,
    read_params,
)
from krig_env.engine.kernels import observe_games
from krig_env.engine.observations.fields import ObservationSpec, decode, width
from krig_env.engine.params import copy_records, make_params, showing
from krig_env.engine.python_policy import PythonPolicy
from krig_env.search.worlds import FORK_KEY, OWN_BELIEF, Draw, deal_worlds


class Nodes(NamedTuple):
    """A batch of nodes, which only a `Tree` can read. They are the first arguments of a kernel."""

    games: Records
    setup: Records
    notes: Records | None = None


class Tree:
    """`root` is the node before the deal. With `memory`, all seats keep notes.

    A move is a row of whole numbers: each seat's slot, then a draw. A draw is a place in `cards`,
    and 0 where the seats lay.
    """

    def __init__(self, rules: Rules, deal: Piles | None = None, *, memory: bool = False) -> None:
        self.rules, setup = rules, make_params(rules, deal)
        setup["remembering"] = memory * (2 ** (rules.players + 1) - 1)
        game, notes = layout(rules.players, max(rules.deck_size, sum(map(len, deal or ()))))
        all_notes = np.zeros((1, rules.players + 1), notes) if memory else None
        self.root = Nodes(np.zeros(1, game), setup, all_notes)
        self.cards = np.array([0, *np.flatnonzero(setup["copies"])], np.int64)
        self._draws = self.cards.searchsorted(range(CARD_VALUES)).clip(max=len(self.cards) - 1)
        begin_games(*self.root)

    def options(self, nodes: Nodes) -> tuple[Ints, Ints]:
        """The cards that each seat may lay, by slot or else 0, and the copies behind each draw."""
        hands = np.zeros((len(nodes.games), self.rules.players, self.rules.slots), np.int8)
        copies = np.zeros((len(hands), len(self.cards)), np.int16)
        list_options(nodes.games, nodes.setup, self._draws, hands, copies)
        return hands, copies

    def after(self, nodes: Nodes, rows: Ints, moves: Ints) -> Nodes:
        """The nodes that `moves` lead to from `nodes[rows]`. Each must be among the options."""
        notes = None if nodes.notes is None else copy_records(nodes.notes, rows)
        children = Nodes(copy_records(nodes.games, rows), nodes.setup, notes)
        make_moves(*children, self.cards, np.ascontiguousarray(moves, np.int64))
        return children

    def pays(self, nodes: Nodes) -> Floats:
        """By node and seat, the pay at the end, where the cap counts as a draw; before it, NaN."""
        pays = np.full((len(nodes.games), self.rules.players), np.nan)
        list_pays(nodes.games, nodes.setup, pays)
        return pays

    def redealt(self, nodes: Nodes, seat: int, seed: int) -> Nodes:
        """A world of a node with notes, where the seats are to lay."""
        assert nodes.notes is not None
        draw = Draw(np.zeros(1, np.int64), np.array([seed], np.uint64), seat, OWN_BELIEF, FORK_KEY)
        world, _, _ = deal_worlds(*nodes, draw)
        return Nodes(world.state, nodes.setup, world.beliefs)

    def opens_round(self, nodes: Nodes) -> Bools:
        """Whether the table is empty."""
        return nodes.games["layer"] == 0

    def observe(
        self, nodes: Nodes, rows: Ints, seat: int, obs_spec: ObservationSpec
    ) -> tuple[Floats, Bools]:
        """A seat's observations and masks in `nodes[rows]`."""
        seen = np.empty((len(rows), width(self.rules, obs_spec.observation)), np.float32)
        masks = np.empty((len(rows), self.rules.slots), np.int8)
        setup = showing(nodes.setup, self.rules, obs_spec)
        observe_games(nodes.games, setup, nodes.notes, rows, seat, seen, masks)
        return seen, masks.view(bool)

    def chances(
        self,
        nodes: Nodes,
        rows: Ints,
        seat: int,
        player: str | PythonPolicy,
        state: Floats | None = None,
    ) -> Floats:
        """How likely a player is to lay each slot in `nodes[rows]`. A die shows all its faces."""
        if isinstance(player, str):
            return scripted_probabilities(nodes, rows, seat, player)
        obs_spec, hands = player.obs_spec, self.options(nodes)[0][rows, seat]
        answer = player.ask(*self.observe(nodes, rows, seat, obs_spec), state, seat)
        slots = np.arange(self.rules.slots)
        chances = np.asarray(answer[:, None] == slots if answer.ndim == 1 else answer, float)
        empty = hands[:, 1:] == 0
        chances[:, 0] += (chances[:, 1:] * empty).sum(axis=1)
        chances[:, 1:] *= ~empty
        return as_held(chances, hands) if obs_spec.sort_hand else chances

    def dump(self, nodes: Nodes) -> bytes:
        """Nodes without their notes, for `load` in this process or one like it."""
        return nodes.games.tobytes()

    def load(self, dumped: bytes) -> Nodes:
        return Nodes(np.frombuffer(bytearray(dumped), self.root.games.dtype), self.root.setup)

    def shown(self, observations: Floats, seat: int) -> tuple[Nodes, Bools]:
        """The nodes that "full" observations show to `seat`, and whether each game goes on."""
        rules = self.rules
        seats, deck, per_war = rules.players, rules.deck_size, rules.face_down + 1
        numbers = partial(decode, rules, "full", observations.clip(0))

        def by_seat(name: str) -> Ints:
            return np.roll(found, seat, axis=1) if (found := numbers(name)).size else np.array(0)

        cards, table = np.roll(numbers("cards").reshape(-1, seats, deck), seat, 1), numbers("table")
        counts, layers = (cards > 0).sum(axis=2), numbers("table_layers")
        if (counts.sum(axis=1) + (table > 0).sum(axis=1) > deck).any():
            raise KrigValueError("this observation shows more cards than the deck has")
        laid = entry(layers - 1, (numbers("table_seats") - 1 + seat) % seats, table)  # type: ignore[arg-type]
        fights = by_seat("in_fight") if seats > 2 else counts > 0
        downs = numbers("downs_left" if per_war > 2 else "face_down")

        state, bits = np.zeros(len(counts), self.root.games.dtype), 1 << np.arange(seats)
        state["cards"][:, :seats, :deck], state["count"][:, :seats] = cards, counts
        state["hand"][:, :seats] = np.minimum(counts, by_seat("hand_sizes"))
        state["side"][:, :seats] = np.minimum(counts, by_seat("side_sizes"))
        state["up"][:, :seats] = by_seat("last_up")
        state["alive"], state["fight"] = (counts > 0) @ bits, fights @ bits
        state["table"][:, :deck] = np.sort(np.where(table > 0, laid, 2**31 - 1))
        state["table_size"], state["downs"] = (table > 0).sum(axis=1), downs[:, 0]
        state["depth"] = -(-layers.max(axis=1) // per_war)  # the up layers on the table
        state["layer"] = state["depth"] * per_war - state["downs"]
        ready_games(state, self.root.setup)
        going_on = (fights.sum(axis=1) > 1) & (fights <= counts).all(axis=1)
        return Nodes(state, self.root.setup), going_on


def as_held(by_rank: Floats, hands: Ints | Floats) -> Floats:
    """Numbers for the slots of sorted hands, put in the order of the hands as they are held."""
    order = np.where(hands > 0, hands, np.inf).argsort(axis=1, kind="stable")
    return np.take_along_axis(by_rank, order.argsort(axis=1), axis=1)


@compiled
def undealt(game: Game, params: Params) -> tuple[int, int]:
    """The seat and place of the first card that the deal has yet to draw, or NOBODY."""
    for seat in range(players(game, params)):
        for place in range(game.count[seat]):
            if card_at(game, seat, place) == 0:
                return seat, place
    return NOBODY, 0


@inline
def end_deal(game: Game, params: Params, beliefs: SeatBeliefs) -> None:
    if beliefs is not None and undealt(game, params)[0] == NOBODY:
        begin_beliefs(game, params, beliefs, params.remembering)


@Kernel
def begin_games(games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs) -> None:
    deal(games[0], read_params(packed), stack_zeros(MAX_CARDS, np.int8))
    end_deal(games[0], read_params(packed), row(beliefs, 0))


@Kernel
def ready_games(games: Sequence[Game], packed: Records) -> None:
    for i in range(len(games)):
        ready(games[i], read_params(packed))


@Kernel
def list_pays(games: Sequence[Game], packed: Records, pays: Floats) -> None:
    for i in range(len(games)):
        for seat in range(pays.shape[1] * (games[i].end != PLAYING)):
            pays[i, seat] = final_reward(games[i], read_params(packed), seat)


@Kernel
def list_options(
    games: Sequence[Game], packed: Records, draws: Ints, hands: Ints, copies: Ints
) -> None:
    params = read_params(packed)
    for i in range(len(games)):
        game = games[i]
        if game.shuffling:
            seat = first(game.shuffling)
            for place in range(game.count[seat] - game.loose[seat], game.count[seat]):
                copies[i, draws[card_at(game, seat, place)]] += 1
        elif undealt(game, params)[0] != NOBODY:
            for card in range(CARD_VALUES):
                copies[i, draws[card]] += params.deck.copies[card]
            for seat in range(players(game, params)):
                for place in range(game.count[seat]):
                    copies[i, draws[card_at(game, seat, place)]] -= 1
            copies[i, 0] = 0
        else:
            for seat in range(players(game, params)):
                for slot in range(game.hand[seat] * has(game.laying, seat)):
                    hands[i, seat, slot] = card_at(game, seat, slot)


@Kernel
def make_moves(
    games: Sequence[Game], packed: Records, beliefs: OptionalBeliefs, cards: Ints, moves: Ints
) -> None:
    params = read_params(packed)
    for i in range(len(games)):
        game, card = games[i], cards[moves[i, params.players]]
        if card and not game.shuffling:
            seat, place = undealt(game, params)
            put(game, seat, place, card)
            end_deal(game, params, row(beliefs, i))
            continue
        if card:
            draw_loose(game, card)
        else:
            for seat in range(players(game, params)):
                game.slot[seat] = moves[i, seat]
            lay_and_settle(game, params, row(beliefs, i))
        if not game.shuffling:
            look_at_hands(game, params, row(beliefs, i))


@inline
def draw_loose(game: Game, card: int) -> None:
    """In place of `shuffle_loose`: `card` is the next of the first seat's loose cards."""
    seat = first(game.shuffling)
    place = start = I64(game.count[seat] - game.loose[seat])
    while place < game.count[seat] - 1 and card_at(game, seat, place) != card:
        place += 1
    put(game, seat, place, card_at(game, seat, start))
    put(game, seat, start, card)
    game.loose[seat] -= 1
    if game.loose[seat] <= 1:
        game.shuffling &= game.shuffling - 1
