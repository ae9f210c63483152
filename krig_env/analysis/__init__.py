"""Studying the game: many games at once, exact answers, and the claims of `krig verify`."""
