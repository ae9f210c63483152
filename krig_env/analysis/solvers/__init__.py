"""Exact answers for small games.

`tree` offers the game as nodes and moves, and `numbering` merges nodes that have the same future.
`explore` walks the tree until no node is new, which gives a `graph`. On that graph, `solve` works
out a Markov `chain`, `best_response` optimises one seat, and `minimax` both.
"""
