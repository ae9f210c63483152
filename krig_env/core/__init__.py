"""Plain values and their checks: rules, pickups, scenes, errors and files."""
