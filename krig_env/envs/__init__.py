"""The environments: thin adapters from the engine to Gymnasium, Stable-Baselines3 and PettingZoo.

Each env inherits from its library's base class and holds an `EnvCore`, which has its games.

    ids         the registered ids; all that `import krig_env` loads
    config      an env's keywords, checked
    core        the games, their opponents and what can be asked about them
    attributes  the keywords as attributes of an env
    single, vector, seats, sb3, parallel    the five envs
    factories   the functions that make the last three
    recording, tabular                      wrappers

Advice, search, networks and pictures are imported where they are first used, so that a plain env
starts without them.
"""
