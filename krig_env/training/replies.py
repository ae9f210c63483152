"""Training a reply: an approximate best response to one policy. `evaluate` scores it."""

from dataclasses import replace

from krig_env.core.rules import CHOOSE, Rules
from krig_env.evaluation.replies import Progress, why_no_search
from krig_env.policies.names import champion_for, champion_names, load_policy
from krig_env.policies.networks.network import Network
from krig_env.policies.player import Player
from krig_env.training.config import TrainConfig
from krig_env.training.training import Training

WARM_UP = 0.5  # steps of self-play for each step of a reply that cannot start as the champion
LOOKAHEAD = TrainConfig(
    steps=5_000_000, lookahead=True, learning_rate=0.001, ent_coef=0, magnet=0.002, magnet_lag=50
)
PPO = TrainConfig(steps=12_000_000, n_envs=1024, batch_size=2048, n_epochs=1, learning_rate=0.0005)


def reply_config(player: Player) -> TrainConfig:
    """Choose the settings of a trained reply.

    Lookahead beats PPO in a two-seat champion's game, and elsewhere as the critic of a search.

    Args:
        player: The policy that is to be beaten.

    Returns:
        The settings. They start from a champion if these rules have one.
    """
    rules = player.rules
    champion = _champion_to_start_from(rules)
    can_search = why_no_search(player) is None
    if can_search or (champion is not None and rules.players == 2):
        # In a small deck a step decides more, and the actor would settle too soon.
        scale = max(CHOOSE.deck_size / rules.deck_size, 1)
        config = replace(
            LOOKAHEAD,
            learning_rate=LOOKAHEAD.learning_rate * scale,
            magnet=LOOKAHEAD.magnet * scale**1.5,
        )
    else:
        config = PPO
    config = replace(config, opponent=player, rules=rules)
    if champion is None:
        return config
    return replace(config, start=champion, observation=champion.observation)


def _champion_to_start_from(rules: Rules) -> Network | None:
    """Return the champion that a trained reply begins as, or None if these rules have none.

    That is the newest, except with the full deck, where champion-v0 learns a reply sooner. After
    1.5 million steps against `counter`, two replies that began as champion-v0 scored 77% and 81%.
    Two that began as champion-v1 scored 75.5% and 77.5%.
    """
    if rules.deck_size == CHOOSE.deck_size and champion_names(rules):
        oldest: Network = load_policy("champion-v0", rules=rules)
        return oldest
    return champion_for(rules)


def train_reply(player: Player, seed: int, steps: int | None, progress: Progress) -> Network:
    """Train a reply.

    From random weights it would stay so weak that it called a good policy unbeatable. So one that
    cannot start as the champion first plays itself for a while.

    Args:
        player: The policy that is to be beaten.
        seed: That of the training.
        steps: Its length, or None for the default.
        progress: Is told the steps that are done.

    Returns:
        The trained network.
    """
    config = reply_config(player)
    config = replace(config, seed=seed, steps=steps or config.steps)
    if config.start is None:
        warm_up = TrainConfig(
            opponent="self",
            rules=config.rules,
            seed=config.seed,
            lookahead=config.lookahead,
            steps=max(1, int(WARM_UP * config.steps)),
        )
        if config.lookahead:
            warm_up = replace(warm_up, ent_coef=config.magnet)
        config = replace(config, start=_train(warm_up, progress))
    return _train(config, progress)


def _train(config: TrainConfig, progress: Progress) -> Network:
    training = Training(config)
    training.learn(lambda _: progress("step", min(training.steps, config.steps), config.steps))
    return training.policy
