"""Playing games to their ends: one for a person, many for a figure, and the matches of a score."""
