"""A contest's entry that forfeits."""

import krig_env


@krig_env.simple_policy
def broken(view):
    return view.hand[99]
