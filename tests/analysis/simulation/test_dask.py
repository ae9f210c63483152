"""A real Dask cluster with worker processes, on loopback."""

import json
import os
import socket
import subprocess
import sys

import psutil
import pytest
from distributed import Client, LocalCluster
from tqdm import tqdm

from krig_env import Rules, simulate, tournament

RULES = Rules(ranks=6)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
CLUSTER_PROGRAM = f"""
import time
from distributed import LocalCluster

cluster = LocalCluster(n_workers=1, processes=False, protocol="tcp", **{LOOPBACK})
print(cluster.scheduler_address, flush=True)
time.sleep(300)
"""


@pytest.fixture(scope="module")
def client():
    simulate(RULES, games=1)  # compiles, so that the workers need not
    with (
        LocalCluster(n_workers=2, processes=True, **LOOPBACK) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.mark.parametrize(
    "words",
    [
        ["simulate", "--games", 20_000],
        ["tournament", "top", "saver"],
        ["evaluate", "saver", "--games", 200],
    ],
    ids=lambda words: words[0],
)
def test_a_command_gives_the_local_result(words, client, krig):
    words = [*words, "--seed", 1, "--ranks", 6, "--json"]
    code, local, _ = krig(*words)
    assert code == 0
    assert krig(*words, "--scheduler", client.scheduler.address) == (0, local, "")


def test_a_students_function_travels_to_the_workers(client):
    entrants = {"last": lambda _, masks: masks.sum(axis=1) - 1, "saver": "saver"}
    rules = Rules(variant="choose", ranks=4)
    executor = client.get_executor(pure=False)
    remote = tournament(rules, entrants, games=200, seed=0, executor=executor)
    assert remote == tournament(rules, entrants, games=200, seed=0)


def test_a_client_is_no_executor(client):
    with pytest.raises(TypeError, match="get_executor"):
        simulate(RULES, games=1, executor=client)


@pytest.mark.parametrize(
    ("version", "message"), [("0.0.1", "has krig-env 0.0.1"), (None, "lacks krig-env")]
)
def test_a_worker_with_another_version_or_none_is_named(version, message, client, refused):
    # These two run in the worker. They are local functions, so that they travel there by value.
    def pretend():
        from importlib import metadata
        from types import SimpleNamespace

        def distribution(name):
            if version is None:
                raise metadata.PackageNotFoundError(name)
            return SimpleNamespace(version=version)

        metadata.real_distribution = metadata.distribution
        metadata.distribution = distribution

    def stop_pretending():
        from importlib import metadata

        metadata.distribution = metadata.real_distribution

    worker = next(iter(client.nthreads()))
    client.run(pretend, workers=[worker])
    try:
        line = refused("simulate", "--scheduler", client.scheduler.address)
    finally:
        client.run(stop_pretending, workers=[worker])
    assert f"{worker} {message}" in line


def test_a_worker_killed_half_way_changes_nothing(client, monkeypatch):
    monkeypatch.setattr(
        "krig_env.analysis.simulation.simulate.REMOTE_SECONDS", 0.02
    )  # many small chunks
    monkeypatch.setattr("krig_env.analysis.simulation.simulate.PROGRESS_SECONDS", 0)
    games = 500_000
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill_once(so_far):
        if victims and games // 10 < so_far.games < games // 2:
            psutil.Process(victims.pop()).kill()

    executor = client.get_executor(pure=False)
    remote = simulate(RULES, games=games, seed=2, executor=executor, workers=2, progress=kill_once)
    assert not victims
    assert remote == simulate(RULES, games=games, seed=2)


def test_a_scheduler_that_is_silent_is_an_error(refused, monkeypatch):
    monkeypatch.setattr("krig_env.analysis.simulation.cluster.PATIENCE", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refused("simulate", "--scheduler", address)


def test_a_scheduler_with_no_workers_is_an_error(refused, monkeypatch):
    monkeypatch.setattr("krig_env.analysis.simulation.cluster.PATIENCE", 1)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "no workers" in refused("simulate", "--scheduler", empty.scheduler_address)


def test_what_was_played_is_reported_if_the_scheduler_dies(krig, monkeypatch):
    simulate(RULES, games=1)  # compiles
    with subprocess.Popen(
        [sys.executable, "-c", CLUSTER_PROGRAM],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as cluster:
        monkeypatch.setattr(tqdm, "update", lambda *_: cluster.terminate())
        try:
            address = cluster.stdout.readline().strip()
            code, out, err = krig(
                "simulate", "--ranks", 6, "--games", "1e12", "--json", "--scheduler", address
            )
        finally:
            cluster.kill()

    summary = json.loads(out)
    assert code == 2
    assert summary["partial"]
    assert summary["games"] > 0
    assert err == f"krig simulate: error: lost the Dask scheduler at {address}\n"
