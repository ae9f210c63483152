"""Neural networks as policies: in NumPy, from weights files, and from Stable-Baselines3."""
