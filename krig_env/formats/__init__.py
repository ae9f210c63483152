"""What users type and store: deals, game records, training runs and weights."""
