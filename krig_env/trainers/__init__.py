"""The learning algorithms: PPO, lookahead and self-play, with their settings."""
