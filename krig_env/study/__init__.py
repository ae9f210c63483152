"""Many games and what they add up to: play, simulate, tournament, evaluate, verify."""
