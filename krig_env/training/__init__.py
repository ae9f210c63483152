"""Training an agent with PPO or lookahead, and scoring one against scripts and replies."""
