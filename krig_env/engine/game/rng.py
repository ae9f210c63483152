"""Each game's own random numbers: one generator for the cards, and a key for the policies.

The cards use xoroshiro128+ (Blackman and Vigna). Stored records replay from their seed, so the
numbers that this file yields are part of the record format.
"""

from krig_env.engine.compiler import I64, U64, Ints, inline
from krig_env.engine.game.state import Game, card_at, put

GOLDEN = U64(0x9E3779B97F4A7C15)


@inline
def mix(x: int) -> int:
    """Scramble 64 bits one to one, as SplitMix64 does."""
    x = U64(x) + GOLDEN
    x = (x ^ (x >> U64(30))) * U64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> U64(27))) * U64(0x94D049BB133111EB)
    return x ^ (x >> U64(31))


@inline
def seed_rng(rng_state: Ints, seed: int, number: int) -> None:
    """Start a generator. Each step here can be undone, so no two pairs of numbers start alike."""
    rng_state[1] = mix(mix(seed) ^ U64(number))
    rng_state[0] = mix(mix(rng_state[1]) ^ U64(seed))


@inline
def seed_game(game: Game, seed: int, number: int) -> None:
    """Give a game the random numbers of game `number` of `seed`."""
    seed_rng(game.rng_state, seed, number)
    game.policy_key = mix(game.rng_state[0] ^ mix(game.rng_state[1]))


@inline
def scale(bits: int, n: int) -> int:
    """Turn 64 random bits into a number from 0 to n - 1. Up to 840, the bias is under 1e-13."""
    return I64(((bits >> U64(11)) * U64(n)) >> U64(53))


@inline
def below(rng_state: Ints, n: int) -> int:
    """Draw a number from 0 to n - 1."""
    a = rng_state[0]
    b = rng_state[1]
    bits = a + b
    b ^= a
    rng_state[0] = ((a << U64(24)) | (a >> U64(40))) ^ b ^ (b << U64(16))
    rng_state[1] = (b << U64(37)) | (b >> U64(27))
    return scale(bits, n)


@inline
def policy_bits(game: Game, seat: int) -> int:
    """Return a seat's 64 random bits for the next layer. Looking at them changes nothing."""
    return mix(game.policy_key + GOLDEN * U64(game.layers * 8 + seat))


@inline
def shuffle(rng_state: Ints, cards: Ints) -> None:
    """Shuffle an array in place, by the method of Fisher and Yates."""
    for i in range(1, len(cards)):
        j = below(rng_state, i + 1)
        cards[i], cards[j] = cards[j], cards[i]


@inline
def shuffle_held(game: Game, seat: int, start: int, size: int) -> None:
    """Shuffle `size` of a seat's cards, from place `start` down."""
    if size == 2:  # as the loop below, but with no load that waits for the generator
        upper = card_at(game, seat, start)
        lower = card_at(game, seat, start + 1)
        swap = (upper ^ lower) * (1 - below(game.rng_state, 2))
        put(game, seat, start, upper ^ swap)
        put(game, seat, start + 1, lower ^ swap)
        return
    for i in range(1, size):
        j = below(game.rng_state, i + 1)
        card = card_at(game, seat, start + i)
        put(game, seat, start + i, card_at(game, seat, start + j))
        put(game, seat, start + j, card)
