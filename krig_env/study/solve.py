Solution = solve = None
