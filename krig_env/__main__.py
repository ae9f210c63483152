"""`python -m krig_env` is the `krig` command."""

import sys

from krig_env.cli import run

if __name__ == "__main__":
    if not sys.flags.safe_path:
        # -m puts the working folder first, where a user's random.py would shadow the real one.
        sys.path.append(sys.path.pop(0))
    run()
