"""The scripted policies, which are compiled into the step. Each reads only what its seat knows."""
