"""Questions about whole games: play, simulate, solve, verify and tournaments."""
