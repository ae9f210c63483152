"""How the engine becomes machine code. This code knows nothing of the game."""
