"""Who may take a seat: the contract, names and files, and networks."""
