"""One game at a time: playing it, going on with it later, and reviewing it."""
