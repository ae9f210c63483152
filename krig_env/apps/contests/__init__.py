"""Tournaments, and contests between entries that other people hand in."""
