"""The compiled game. `games.Games` is its face; `layer.py` holds the rules."""
