"""The `krig` command as a whole: its version, its help, and what it says to bad input."""

import importlib
import shlex

import pytest

import krig_env
from krig_env import Rules, cli
from krig_env.cli.commands import COMMANDS
from krig_env.cli.rule_flags import as_flags


def test_version(krig):
    assert krig("--version") == (0, f"krig-env {krig_env.__version__}\n", "")


def test_the_help_lists_every_command(krig):
    code, output, _ = krig("--help")
    assert code == 0
    assert [name for name in COMMANDS if f"    {name}" not in output] == []


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_its_own_help(name, krig):
    code, output, _ = krig(name, "--help")
    description = importlib.import_module(f"krig_env.cli.{name}").__doc__
    assert code == 0
    assert output.startswith(f"usage: krig {name} ")
    assert " ".join(description.split()[:3]) in output


@pytest.mark.parametrize("name", cli.__all__)
def test_each_helper_for_scripts_can_be_imported(name):
    assert getattr(cli, name).__name__ == name


@pytest.mark.parametrize("text", ["1000000", "1_000_000", "1,000,000", "1e6", "1000000.0"])
def test_a_number_is_read_as_people_type_it(text):
    assert cli.number(text) == 1_000_000


def test_rules_that_are_written_as_flags_read_back_the_same():
    rules = Rules(players=3, face_down=2, pickup="seat")
    parser = cli.Parser()
    cli.add_rule_flags(parser, "choose")
    assert cli.rules_of(parser.parse_args(as_flags(rules, "choose"))) == rules


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "command"),
        ("nonsense", "invalid choice"),
        ("simulate --games 0", "games"),
        ("simulate --games many", "--games"),
        ("simulate --games 1e30", "games"),
        ("simulate --games 1e999999999", "--games"),
        ("simulate --workers -1", "workers"),
        ("simulate --pickup best", "pickup must be one of"),
        ("simulate --policies strike", "striker"),
        ("simulate --deal 'A x / 2'", "'x' is no card"),
        ("simulate --deal .", "directory"),
        ("simulate --plot no/such/folder.png", "folder"),
        ("simulate --plot plot.txt", ".png"),
        ("solve", "too large"),
        ("play --seed -1", "seed"),
        ("play --watch top top top", "one policy or 2"),
        ("play --record no/such/game.json", "folder"),
        ("play --delay nan", "--delay"),
        ("tournament top", "at least two"),
        ("tournament top runs/none", "runs/none"),
        ("verify --seed -1", "seed"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(words, cause, refused):
    assert cause in refused(*shlex.split(words))


def test_flags_that_change_nothing_get_a_note(krig):
    code, _, errors = krig("simulate", "--games", 9, "--policies", "striker", "top", "--shuffle")
    assert code == 0
    assert "--variant choose" in errors
    assert "--deal" in errors
