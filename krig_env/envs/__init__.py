"""Adapters from the engine to Gymnasium, Stable-Baselines3 and PettingZoo."""
