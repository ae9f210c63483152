"""The environments: thin adapters from the engine to Gymnasium and the other libraries.

Each env inherits from its library's base class and holds an `EnvCore`, which has its games.

    ids         the registered ids; all that `import krig_env` loads
    config      the one declaration of an env's keywords
    core        the games, their opponents and what can be asked about them
    attributes  the keywords as attributes of an env
    single, vector, tensors, seats, sb3, parallel    the six envs
    factories   the functions that make the last four
    gpu, gpu_core, gpu_games, quick_steps            what `tensors` steps with, on each device
    series      how `evaluate` deals in an agent's own env
    recording, tabular                               wrappers

Advice, search, networks and pictures are imported where they are first used, so that a plain env
starts without them.
"""
