"""Ctrl-C ends the `krig` command quietly, and importing the package leaves Ctrl-C alone."""

import importlib.util
import os
import textwrap

import pytest
from helpers import ROOT, python

# Runs `krig verify` with a stand-in for that command's module, so that nothing slow is imported.
PROGRAM = """
import signal, sys, threading, time, types
from krig_env.cli import ctrl_c, run
from krig_env.core.interrupts import saving

def press():
    signal.raise_signal(signal.SIGINT)
    time.sleep(60)

def main(flags):
{body}

ctrl_c.GRACE = 0.3
command = types.SimpleNamespace(main=main, add_flags=lambda parser: None, __doc__="")
sys.modules["krig_env.cli.verify"] = command
sys.argv[1:] = ["verify"]
run()
"""
LANDINGS = {
    # It never returns, and so never lets Python raise anything.
    "compiled code": """
        import numba

        @numba.njit("i8(i8)", nogil=True)
        def spin(count):
            while numba.int64(count) * count != 2:
                count += 1
            return count

        threading.Timer(0.1, press).start()
        spin(3)
        """,
    "finalizer": """
        class Swallows:
            def __del__(self):
                press()

        Swallows()
        time.sleep(600)
        """,
    "import": """
        try:
            press()
        except KeyboardInterrupt:
            raise ImportError("in a library")
        """,
}


def run_command(body):
    """Run a command with this body in a new process. It can call `press()` for Ctrl-C."""
    body = textwrap.indent(textwrap.dedent(body), "    ")
    return python("-c", PROGRAM.format(body=body), check=False)


@pytest.mark.parametrize("place", LANDINGS)
def test_ctrl_c_ends_a_command_wherever_it_lands(place):
    done = run_command(LANDINGS[place])
    assert done.returncode == 130
    assert done.stderr.endswith("interrupted\n")
    assert "Traceback" not in done.stderr


def test_ctrl_c_waits_for_what_is_being_saved():
    done = run_command(
        """
        with saving():
            try:
                press()
            finally:
                time.sleep(ctrl_c.GRACE + 0.5)
                print("saved", flush=True)
        """
    )
    assert (done.returncode, done.stdout) == (130, "saved\n")


@pytest.mark.parametrize("library", ["psutil", "numba"])
def test_ctrl_c_during_the_slow_imports_ends_the_command_quietly(library, tmp_path):
    pressing = "import signal; signal.raise_signal(signal.SIGINT)"
    (tmp_path / f"{library}.py").write_text(pressing, encoding="utf-8")
    variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    done = python("-m", "krig_env", "simulate", "--json", check=False, env=variables)
    assert (done.returncode, done.stderr) == (130, "\nkrig: interrupted\n")


def test_importing_the_package_changes_no_handler(tmp_path):
    """Not even in a program that has the command's name."""
    program = """
        import signal, sys

        before = signal.getsignal(signal.SIGINT), sys.unraisablehook
        import krig_env.cli.commands, krig_env.cli.play

        assert (signal.getsignal(signal.SIGINT), sys.unraisablehook) == before
        """
    (tmp_path / "krig").write_text(textwrap.dedent(program), encoding="utf-8")
    python(tmp_path / "krig")


def test_krig_play_imports_nothing_that_a_game_does_not_need():
    program = """
        import sys
        from krig_env.cli import main

        try:
            main(["play", "--help"])
        except SystemExit:
            print(*sys.modules)
        """
    imported = set(python("-c", textwrap.dedent(program)).stdout.split())
    libraries = {"bs4", "matplotlib", "tabulate", "torch", "tqdm"}
    libraries |= {"scipy.sparse", "scipy.special"}
    packages = {f"krig_env.{name}" for name in ("analysis", "apps.contests", "training")}
    assert all(importlib.util.find_spec(package) for package in packages)
    assert "krig_env.cli.play" in imported
    assert imported & (libraries | packages) == set()
