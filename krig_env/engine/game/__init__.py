"""The state and the rules. This code sees every card."""
