"""A contest's entry that reads a view."""

import krig_env


@krig_env.simple_policy
def bold(view):
    return view.lowest if view.face_down else view.highest
