"""`python -m krig_env` is the `krig` command."""

from krig_env.cli import run

run()
