"""Each game's own chance: one stream for the cards, another for the policies.

The cards use xoroshiro128+ (Blackman and Vigna). Stored records replay from their seed, so the
numbers that this file yields are part of the record format.
"""

from krig_env.engine.compiler.arrays import I64, U64, Ints
from krig_env.engine.compiler.jit import inline
from krig_env.engine.game.state import Game, card_at, put

GOLDEN = U64(0x9E3779B97F4A7C15)


@inline
def mix(x: int) -> int:
    """The SplitMix64 scrambler: one to one on 64 bits."""
    x = U64(x) + GOLDEN
    x = (x ^ x >> U64(30)) * U64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> U64(27)) * U64(0x94D049BB133111EB)
    return x ^ x >> U64(31)


@inline
def start_stream(stream: Ints, seed: int, number: int) -> None:
    """Every step here can be undone, so no two (seed, number) pairs start alike."""
    stream[1] = mix(mix(seed) ^ U64(number))
    stream[0] = mix(mix(stream[1]) ^ U64(seed))


@inline
def seed_game(game: Game, seed: int, number: int) -> None:
    start_stream(game.rng_state, seed, number)
    game.policy_key = mix(game.rng_state[0] ^ mix(game.rng_state[1]))


@inline
def scale(bits: int, n: int) -> int:
    """64 random bits as a number from 0 to n - 1. For n up to 840 the bias is under 1e-13."""
    return I64((bits >> U64(11)) * U64(n) >> U64(53))


@inline
def below(stream: Ints, n: int) -> int:
    a, b = stream[0], stream[1]
    bits = a + b
    b ^= a
    stream[0] = (a << U64(24) | a >> U64(40)) ^ b ^ b << U64(16)
    stream[1] = b << U64(37) | b >> U64(27)
    return scale(bits, n)


@inline
def roll(game: Game, seat: int) -> int:
    """A seat's 64 random bits for the next layer. Looking at them changes nothing."""
    return mix(game.policy_key + GOLDEN * U64(game.layers * 8 + seat))


@inline
def shuffle(stream: Ints, cards: Ints) -> None:
    for i in range(1, len(cards)):
        j = below(stream, i + 1)
        cards[i], cards[j] = cards[j], cards[i]


@inline
def shuffle_held(game: Game, seat: int, start: int, size: int) -> None:
    """Shuffle `size` of a seat's cards, from place `start` down."""
    if size == 2:  # the loop below, without a load that waits for the generator
        upper, lower = card_at(game, seat, start), card_at(game, seat, start + 1)
        swap = (upper ^ lower) * (1 - below(game.rng_state, 2))
        put(game, seat, start, upper ^ swap)
        put(game, seat, start + 1, lower ^ swap)
        return
    for i in range(1, size):
        j = below(game.rng_state, i + 1)
        card, other = card_at(game, seat, start + i), card_at(game, seat, start + j)
        put(game, seat, start + i, other)
        put(game, seat, start + j, card)
