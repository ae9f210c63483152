"""Contests: tournaments between entries that other people hand in, which are kept apart."""
