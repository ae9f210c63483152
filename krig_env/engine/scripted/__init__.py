"""Who chooses a card. A player gets what its seat may know, and no more."""
