"""The rules in plain Python, to be checked against docs/rules.md by eye.

A pickup or a script that is not stated here is run as it is declared, so a new one is covered too.
"""

import inspect

from krig_env.core.pickups import BY_CHANCE, PICKUPS
from krig_env.engine import SCRIPTED_POLICIES


def call(function, **facts):
    return function(*(facts[name] for name in inspect.signature(function).parameters))


class Reference:
    """`shuffled(seat, cards)` stands for chance: it returns the cards in their new order."""

    def __init__(self, rules, deal, shuffled=None):
        self.rules, self.shuffled, self.seats = rules, shuffled, range(rules.players)
        self.piles = [list(pile) for pile in deal]
        self.hands, self.sides = [[] for _ in deal], [[] for _ in deal]
        self.out, self.end, self.rounds, self.wars = set(), None, 0, 0
        self.fight, self.table, self.downs = list(self.seats), [], 0
        self.up = {}
        self.draw_hands()

    def held(self, seat):
        return self.hands[seat] + self.piles[seat] + self.sides[seat]

    def lays(self, seat):
        saves = self.rules.short == "last_card" and self.downs and len(self.held(seat)) == 1
        return seat in self.fight and not saves

    def draw_hands(self):
        for seat in filter(self.lays, self.seats):
            hand, pile = self.hands[seat], self.piles[seat]
            if not hand and not pile:
                pile[:], self.sides[seat] = self.shuffled(seat, self.sides[seat]), []
            if not hand or self.rules.refill == "each":
                while pile and len(hand) < self.rules.slots:
                    hand.append(pile.pop(0))

    def layer(self, slots):
        self.rounds += not self.table
        laid = {}
        for seat in list(filter(self.lays, self.seats)):
            hand = self.hands[seat]
            laid[seat] = hand.pop(slots[seat] if slots[seat] < len(hand) else 0)
        self.table.append(laid)
        if self.downs:
            self.downs -= 1
        else:
            self.up = laid
            tied = [seat for seat in laid if laid[seat] == max(laid.values())]
            if len(tied) == 1:
                return self.take(tied[0])
            self.wars, self.downs = self.wars + 1, self.rules.face_down
            if self.rules.war == "tied":
                self.out |= {s for s in self.fight if s not in tied and not self.held(s)}
                self.fight = tied
        return self.look()

    def look(self):
        short = [seat for seat in self.fight if not self.held(seat)]
        if short:
            holders = [seat for seat in self.seats if self.held(seat)]
            if self.rules.short == "draw" or not holders:
                self.end = "draw"
                return None
            self.out |= set(short)
            self.fight = [seat for seat in self.fight if seat not in short] or holders
            if len(self.fight) == 1:
                return self.take(self.fight[0])
        return self.draw_hands()

    def take(self, winner):
        def clockwise(leader):
            return [(leader + i) % len(self.seats) for i in self.seats]

        def in_order(layers, leader):
            return [layer[seat] for layer in layers for seat in clockwise(leader) if seat in layer]

        def stacks(leader):
            return [layer[seat] for seat in clockwise(leader) for layer in table if seat in layer]

        def declared(one):
            layer, seat, card = one
            turn = (seat - winner) % self.rules.players
            return (
                call(PICKUPS[pickup], layer=layer, seat=seat, turn=turn, card=card),
                layer,
                seat if pickup in BY_CHANCE else turn,
            )

        table, pickup = self.table, self.rules.pickup
        laid = [(i, *one) for i, layer in enumerate(table) for one in layer.items()]
        cards = {
            "winner_first": in_order(table, winner),
            "loser_first": in_order(table, winner + 1),
            "newest_first": in_order(table[::-1], winner),
            "seat": stacks(0),
            "winner_stack": stacks(winner),
            "loser_stack": stacks(winner + 1),
            "high_first": sorted(in_order(table, 0), reverse=True),
        }.get(pickup) or [card for *_, card in sorted(laid, key=declared)]
        if pickup == "side_pile":
            self.sides[winner] += cards
        else:
            self.piles[winner] += self.shuffled(winner, cards) if pickup == "shuffled" else cards
        self.out |= {seat for seat in self.seats if not self.held(seat)}
        self.fight, self.table, self.downs = [s for s in self.seats if s not in self.out], [], 0
        if len(self.fight) == 1:
            self.end = "won"
            return
        if self.rounds == self.rules.max_rounds:
            self.end = "cap"
        self.draw_hands()

    def slots(self, seat, policy):
        """The slots that a script may lay."""
        hand, down, war = self.hands[seat] or [0], self.downs > 0, bool(self.table)
        lowest, highest = hand.index(min(hand)), hand.index(max(hand))
        high = {"highest": True, "lowest": False, "striker": not down, "saver": war and not down}
        if policy in high:
            return {highest if high[policy] else lowest}
        if policy in ("top", "random"):
            return set(range(len(hand) if policy == "random" else 1))
        facts = {"held": len(hand), "lowest_slot": lowest, "highest_slot": highest}
        facts |= {"highest_card": max(hand), "face_down": down, "in_war": war}
        facts["last_up"] = max([0, *(card for other, card in self.up.items() if other != seat)])
        slots = {call(SCRIPTED_POLICIES[policy].function, die=die, **facts) for die in range(840)}
        return {slot * (0 <= slot < len(hand)) for slot in slots}


def play_classic(rules, deal):
    """End, rounds, cycle length and piles of a game without chance, by remembering every round."""
    game, seen = Reference(rules, deal), {}
    while True:
        piles = [game.held(seat) for seat in game.seats]
        if not game.table and str(piles) in seen:
            return "cycle", game.rounds, game.rounds - seen[str(piles)], piles
        if game.end:
            return game.end, game.rounds, None, piles
        if not game.table:
            seen[str(piles)] = game.rounds
        game.layer([0] * rules.players)
