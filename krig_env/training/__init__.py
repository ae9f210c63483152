"""`train`: a training from its settings to a saved and scored folder."""
