"""Games that are imagined or enumerated. This code sees every card of those."""
