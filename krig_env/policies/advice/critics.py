"""The critics that may value a position for advice, and the positions that they were fitted to.

A critic foresees the play that it learned from, and gives a confident figure anywhere else too.
Nothing in a weights file tells whether that figure is true. So only the champions' critics are
used, whose values `experiments/measure/advice.py` compares with what happens.
"""

from functools import cache
from pathlib import Path

import numpy as np

from krig_env.core.rules import Piles, Rules
from krig_env.engine import Bools, Floats, Games
from krig_env.formats.weights import Layer, read_weights, write_weights
from krig_env.policies.names import champion_names, resolve
from krig_env.policies.networks.forward import Forward
from krig_env.policies.networks.network import Network
from krig_env.policies.player import Player
from krig_env.policies.search.branches import branch_plainly
from krig_env.policies.search.layer_search import SeeingCritic
from krig_env.policies.search.playouts import let_others_choose
from krig_env.policies.search.position import Position

FITTED_FILES = {3: "critic-three.safetensors", 4: "critic-four.safetensors"}  # by seats
# A critic knows no cap, so it needs this many rounds to be left, times the square of the deck's
# size: 1,622 for 52 cards and 346 for 24. Under a tenth of the champions' games last so long.
ROUNDS_NEEDED = 0.6


class Critic:
    """Values each slot by one layer in each world, and then by a champion's critic.

    With two seats that is its privileged critic. With more it is one of the seat's own observation,
    which was fitted to the champion's play against itself.

    Args:
        champion: The champion.
        player: The same, as the engine asks it.
    """

    def __init__(self, champion: Network, player: Player) -> None:
        self.champion = champion
        self.player = player

    def is_fitted(self, games: Games) -> Bools:
        """Return which games it may value: those with the usual piles, and far from the cap.

        That depends only on what every seat can see.
        """
        rules = games.rules
        pile_size = rules.deck_size // rules.players
        cards = games.state["count"].sum(axis=1) + games.state["table_size"]
        rounds_left = rules.max_rounds - games.read("rounds")
        deals = [games.history.origin(row).deal for row in range(len(games))]
        is_usual = [_is_usual_deal(rules, deal) for deal in deals]
        has_all_cards = cards == pile_size * rules.players
        is_far = rounds_left >= round(ROUNDS_NEEDED * rules.deck_size**2)
        return np.array(is_usual) & has_all_cards & is_far

    def scores(self, position: Position, worlds: int) -> Floats:
        """Return the seat's expected score after each slot, in the shape (rows, worlds, slots)."""
        seats = position.rules.players
        if seats == 2:
            rewards = self._against_every_slot(position, worlds)
        else:
            rewards = self._against_sampled_slots(position, worlds)
        scores = (rewards * (seats - 1) + 1) / seats  # a reward runs from -1 / (seats - 1) to 1
        return scores.clip(0, 1).reshape(len(position), worlds, -1)

    def _against_every_slot(self, position: Position, each: int) -> Floats:
        obs_spec = self.player.obs_spec
        worlds = position.worlds(each, seed=0, public=False, obs_spec=obs_spec).games
        observations, masks = worlds.observe(1 - position.seat)
        others = self.champion.probabilities(observations, masks.view(bool))
        critic = SeeingCritic(self.champion, both_sides=False)
        payoffs = critic.payoffs(worlds, position.seat, others, obs_spec.sort_hand)
        return np.einsum("wab,wb->wa", payoffs, others)

    def _against_sampled_slots(self, position: Position, each: int) -> Floats:
        """This critic gives what the potential of the shaped reward leaves to be explained."""
        obs_spec = self.player.obs_spec
        worlds = position.worlds(each, seed=0, public=False, obs_spec=obs_spec, gamma=1.0).games
        let_others_choose(worlds, self.player, position.seat)
        branches = branch_plainly(worlds, np.arange(len(worlds)), position.seat)
        critic = _fitted_critic(position.rules.players, self.champion.activation)
        return branches.table(critic(branches.after))[:, :, 0].astype(float)


def critic_for(player: Player, rules: Rules) -> Critic | None:
    """Return the critic that foresees a player's games, which there is if it is a champion."""
    if player.scripted:
        return None
    for name in champion_names(rules):
        champion = resolve(name, rules)
        if _plays_alike(player.function, champion):
            return Critic(champion, player)
    return None


def save_critic(path: Path, layers: list[Layer]) -> None:
    """Write the layers of a fitted critic, in the form of those in `FITTED_FILES`."""
    tensors = {}
    for depth, (weight, bias) in enumerate(layers):
        tensors[f"critic.{depth}.weight"] = weight
        tensors[f"critic.{depth}.bias"] = bias
    write_weights(path, tensors, {})


@cache
def _fitted_critic(seats: int, activation: str) -> Forward:
    tensors, _ = read_weights(Path(__file__).with_name(FITTED_FILES[seats]))
    depths = range(len(tensors) // 2)
    layers = [(tensors[f"critic.{i}.weight"], tensors[f"critic.{i}.bias"]) for i in depths]
    return Forward(layers, activation)


def _is_usual_deal(rules: Rules, deal: Piles | None) -> bool:
    """Return whether a deal's piles have the sizes that a shuffled deck gives."""
    if deal is None:
        return True
    pile_size = rules.deck_size // rules.players
    return all(len(pile) == pile_size for pile in deal)


def _plays_alike(policy: object, champion: Network) -> bool:
    """Return whether a policy is the champion, or a copy of it that still chooses as it does."""
    if policy is champion:
        return True
    if type(policy) is not Network or policy.normalization is not None:
        return False
    settings = "observation", "sort_hand", "activation", "deterministic", "masked", "epsilon"
    if any(getattr(policy, name) != getattr(champion, name) for name in settings):
        return False
    own = [array for layer in policy.layers for array in layer]
    champions = [array for layer in champion.layers for array in layer]
    return len(own) == len(champions) and all(map(np.array_equal, own, champions))
