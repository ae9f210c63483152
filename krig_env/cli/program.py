"""`run`: the entry point of `krig`. It imports nothing slow before it has taken over Ctrl-C."""

from typing import NoReturn

from krig_env.cli import ctrl_c


def run() -> NoReturn:
    """Run `krig` as a program: take charge of Ctrl-C, run the command line, and exit."""
    ctrl_c.exit_at_once()  # nothing has begun that could be reported or saved
    from krig_env.cli.commands import run_program

    run_program()
