"""A real Dask cluster with worker processes, on loopback."""

import json
import os
import signal
import socket
import subprocess
import sys
from dataclasses import asdict

import pytest
from distributed import Client, LocalCluster
from helpers import posix, python

from krig_env import Rules, simulate, tournament

RULES = Rules(ranks=6)
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}


@pytest.fixture(scope="module")
def client():
    simulate(RULES, games=1)  # compiles, so that the workers need not
    with (
        LocalCluster(n_workers=2, processes=True, **LOOPBACK) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_the_commands_give_the_local_result(client, krig):
    remote = "--seed", 1, "--json", "--ranks", 6, "--scheduler", client.scheduler.address
    out = krig("simulate", "--games", 20_000, *remote)[1]
    assert json.loads(out) == asdict(simulate(RULES, games=20_000, seed=1))
    for words in (("tournament", "top", "saver"), ("evaluate", "saver", "--games", 200)):
        assert (local := krig(*words, *remote[:-2]))[0] == 0
        assert krig(*words, *remote) == local


def test_a_students_function_travels_to_the_workers(client):
    entrants = {"last": lambda _, masks: masks.sum(axis=1) - 1, "saver": "saver"}
    rules, more = Rules(variant="choose", ranks=4), {"games": 200, "seed": 0}
    remote = tournament(rules, entrants, executor=client.get_executor(pure=False), **more)
    assert remote == tournament(rules, entrants, **more)


def test_a_client_is_no_executor(client):
    with pytest.raises(TypeError, match="get_executor"):
        simulate(RULES, games=1, executor=client)


@pytest.mark.parametrize(
    ("version", "message"), [("0.0.1", "has krig-env 0.0.1"), (None, "lacks krig-env")]
)
def test_a_worker_with_another_version_or_none_is_named(version, message, client, refused):
    def pretend(really):
        from importlib import metadata

        metadata.real = getattr(metadata, "real", metadata.distribution)
        other = type("Other", (), {"version": version})
        fake = (lambda _: other) if version else (lambda _: metadata.real("no-such-package"))
        metadata.distribution = metadata.real if really else fake

    worker = [next(iter(client.nthreads()))]
    client.run(pretend, False, workers=worker)
    try:
        line = refused("simulate", "--scheduler", client.scheduler.address)
    finally:
        client.run(pretend, True, workers=worker)
    assert f"{worker[0]} {message}" in line


@posix
def test_a_worker_killed_half_way_changes_nothing(client):
    games, killed = 3_000_000, []
    victim = next(iter(client.run(os.getpid).values()))

    def kill_once(so_far):
        if games // 10 < so_far.games < games and not killed:
            os.kill(victim, signal.SIGKILL)
            killed.append(so_far.games)

    more = {"executor": client.get_executor(pure=False), "workers": 2, "progress": kill_once}
    assert simulate(RULES, games=games, seed=2, **more) == simulate(RULES, games=games, seed=2)
    assert killed


def test_a_scheduler_that_is_silent_or_has_no_workers_is_an_error(refused, monkeypatch):
    monkeypatch.setattr("krig_env.simulation.cluster.PATIENCE", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        assert "no Dask scheduler answers" in refused("simulate", "--scheduler", address)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        assert "no workers" in refused("simulate", "--scheduler", empty.scheduler_address)


def test_what_was_played_is_reported_if_the_scheduler_dies():
    simulate(RULES, games=1)  # compiles
    cluster = (
        "import sys, time; from distributed import LocalCluster;"
        f"cluster = LocalCluster(n_workers=1, processes=False, protocol='tcp', **{LOOPBACK});"
        "print(cluster.scheduler_address, flush=True); time.sleep(300)"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen([sys.executable, "-c", cluster], **pipes) as scheduler:
        driver = (
            "import os; from krig_env import cli; from tqdm import tqdm;"
            f"tqdm.update = lambda *_: os.kill({scheduler.pid}, {signal.SIGTERM}); cli.run()"
        )
        try:
            address = scheduler.stdout.readline().strip()
            words = "simulate", "--ranks", 6, "--games", "1e12", "--json", "--scheduler", address
            done = python("-c", driver, *words, check=False)
        finally:
            scheduler.kill()
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["partial"], summary["games"] > 0) == (2, True, True)
    assert done.stderr == f"krig simulate: error: lost the Dask scheduler at {address}\n"
