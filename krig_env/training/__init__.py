"""`train`: a trainer's run from its settings to a saved and scored folder."""
