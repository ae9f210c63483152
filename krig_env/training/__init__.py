"""Training with PPO, and judging what was trained. Only `league` and `ppo` import PyTorch."""
