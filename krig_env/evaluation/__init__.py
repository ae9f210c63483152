"""How good a policy is: matches, `evaluate`, its report, and best responses."""
