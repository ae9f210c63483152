"""What the benchmark compares."""

from typing import Any, NamedTuple

V0 = "KrigChoose-v0"
V1 = "KrigChoose-v1"
OBSERVATIONS = "table", "cards", "memory", "odds", "outlook", "full"
OPPONENTS = "random", "highest", "lowest", "striker", "saver", "counter", "self"  # besides top


class Request(NamedTuple):
    """A function of `workloads.py`, by name, with its keywords."""

    workload: str
    keywords: dict[str, object]


def work(workload: str, **keywords: object) -> Request:
    """Return a request."""
    return Request(workload, keywords)


class Speed(NamedTuple):
    """A row that compares two rates.

    Attributes:
        name: What we measure.
        peer_name: What it is beside.
        ours: Our work.
        peer: The peer's.
        needs: A module that the row is skipped without.
        is_new: Whether the earlier release lacks what it measures.
    """

    name: str
    peer_name: str
    ours: Request
    peer: Request
    needs: str = "krig_env"
    is_new: bool = False


class Wait(NamedTuple):
    """A row that times a whole program, in a new process on all cores.

    Attributes:
        name: What we measure.
        arguments: Python's.
        is_cold: Whether the cache of machine code is empty.
        keys: Its standard input.
        needs: A module that the row is skipped without.
    """

    name: str
    arguments: tuple[str, ...]
    is_cold: bool
    keys: str = ""
    needs: str = "krig_env"


def _shaped(steps: int = 1_000_000, **keywords: object) -> Request:
    return work("vector", name=V1, steps=steps, reward="shaped", **keywords)


def _plain(**keywords: object) -> Request:
    return work("vector", name=V0, **keywords)


def _beside_cartpole(name: str, ours: Request) -> Speed:
    return Speed(name, "vector CartPole", ours, work("vector", name="CartPole-v1"))


def _single(name: str, env_id: str) -> Speed:
    return Speed(name, "CartPole", work("single", name=env_id), work("single", name="CartPole-v1"))


def _tensors(steps: int = 1_000_000, **keywords: object) -> Request:
    return work("tensors", name=V1, steps=steps, reward="shaped", **keywords)


def _torch_row(name: str, peer_name: str, ours: Request, peer: Request) -> Speed:
    return Speed(name, peer_name, ours, peer, needs="torch", is_new=True)


def _beside_vector(games: int) -> Speed:
    name = f"torch_env, v1, shaped, {games:,} games"
    return _torch_row(name, "the vector env", _tensors(games=games), _shaped(games=games))


_PLAIN_PPO = work("training_script", name="ppo", steps=1_500_000)
_CHAMPION = work("choices", name="champion")
_SIMULATE = work("simulate")

SPEEDS = [
    _beside_cartpole("v1, shaped", _shaped()),
    _beside_cartpole("v1, shaped, outlook", _shaped(400_000, observation="outlook")),
    _beside_cartpole("v1, shaped, against counter", _shaped(200_000, opponent="counter")),
    _beside_cartpole("v1, shaped, against champion", _shaped(100_000, opponent="champion")),
    _beside_cartpole("seats_env, v1, shaped", work("seats")),
    _beside_cartpole("v0", _plain()),
    Speed("v0", "Pgx Leduc hold'em", _plain(), work("pgx_leduc"), needs="pgx"),
    Speed("v0", "EnvPool Blackjack", _plain(), work("envpool_blackjack"), needs="envpool"),
    Speed("v0, shaped", "v0", _plain(reward="shaped"), _plain()),
    Speed("v0, memory", "v0", _plain(observation="memory", steps=500_000), _plain()),
    Speed("v0, 100,000 games", "1,024 games", _plain(games=100_000), _plain()),
    Speed("v1, 100,000 games", "1,024 games", _shaped(games=100_000), _shaped()),
    Speed(
        "v1, num_threads=2",
        "1 thread",
        work("threaded_vector", num_threads=2),
        work("threaded_vector", num_threads=1),
    ),
    Speed(
        "two of v1, 2 threads",
        "1 thread",
        work("two_vectors", threads=2),
        work("two_vectors", threads=1),
    ),
    *map(_beside_vector, (64, 1024, 100_000)),
    Speed(
        "ppo.py, v1",
        "train.py",
        _PLAIN_PPO,
        work("training_script", name="train", steps=250_000),
        needs="stable_baselines3",
        is_new=True,
    ),
    _single("single v0", V0),
    _single("single v1", V1),
    Speed(
        "PPO on sb3_env",
        "on an idle env",
        work("ppo", idle=False),
        work("ppo", idle=True),
        needs="stable_baselines3",
    ),
    Speed(
        "fork(1000)",
        "deepcopy, resample",
        work("copies", by_fork=True),
        work("copies", by_fork=False),
    ),
    Speed(
        "choices of a reply, 32 worlds",
        "of champion",
        work("choices", name="champion", reply_worlds=32),
        _CHAMPION,
    ),
    Speed("choices of master", "of champion", work("choices", name="master"), _CHAMPION),
    Speed("simulate", "plain Python", _SIMULATE, work("python_loop")),
    Speed("simulate, 2 threads", "1 thread", work("simulate", games=200_000, workers=2), _SIMULATE),
    Speed("simulate, 400,000 games", "50,000", work("simulate", games=400_000), _SIMULATE),
    Speed("simulate, face_down=3", "default rules", work("simulate", face_down=3), _SIMULATE),
    Speed(
        "simulate, 4 players", "default rules", work("simulate", games=10_000, players=4), _SIMULATE
    ),
]


def gpu_speeds(device: str) -> list[Speed]:
    """Return the rows for a GPU, such as "cuda"."""
    large = _tensors(20_000_000, games=65_536, device=device)
    leduc = work("pgx_leduc", games=65_536, platform="gpu")
    flags = ["--device", device, "--envs", "16384"]
    training = work("training_script", name="ppo", steps=200_000_000, flags=flags)
    rows = [
        _torch_row("v1, shaped, 65,536 games", "the CPU", large, _tensors(games=65_536)),
        Speed("v1, shaped, 65,536 games", "Pgx Leduc hold'em", large, leduc, "pgx", is_new=True),
        _torch_row("ppo.py, 16,384 games", "the CPU", training, _PLAIN_PPO),
    ]
    for keyword, values in (("observation", OBSERVATIONS), ("opponent", OPPONENTS)):
        for value in values:
            on_cpu: dict[str, Any] = {"steps": 400_000, keyword: value}
            ours = _tensors(device=device, **on_cpu)
            rows.append(_torch_row(f"v1, shaped, {value}", "the CPU", ours, _tensors(**on_cpu)))
    return rows


MEMORY = {
    "memory of v0": work("bytes_per_game", name=V0),
    "memory of v1, against counter": work("bytes_per_game", name=V1, opponent="counter"),
}

_FIRST_STEP = "import gymnasium as g; e = g.make('krig_env:Krig-v0'); e.reset(); e.step(0)"
_FIRST_VECTOR_STEP = (
    f"import gymnasium as g; e = g.make_vec('krig_env:{V1}', 64); e.reset(); e.step([0] * 64)"
)
_LOOKAHEAD = (
    "import krig_env as k; k.train(k.TrainConfig(opponent='self', lookahead=True, steps=10**6))"
)
_KRIG = "-m", "krig_env"

WAITS = [
    Wait("first step of Krig-v0, no cache", ("-c", _FIRST_STEP), is_cold=True),
    Wait("first step of Krig-v0", ("-c", _FIRST_STEP), is_cold=False),
    Wait("first step of vector v1, no cache", ("-c", _FIRST_VECTOR_STEP), is_cold=True),
    Wait("first step of vector v1", ("-c", _FIRST_VECTOR_STEP), is_cold=False),
    Wait("first card of krig play, no cache", (*_KRIG, "play", "--seed", "1"), True, keys="1\n"),
    Wait("krig train, no cache", (*_KRIG, "train"), is_cold=True, needs="stable_baselines3"),
    Wait("krig evaluate champion", (*_KRIG, "evaluate", "champion"), is_cold=False),
    Wait("a million steps of lookahead", ("-c", _LOOKAHEAD), False, needs="stable_baselines3"),
]
