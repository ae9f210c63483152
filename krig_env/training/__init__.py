"""Training: `train` and its runs, the learners behind it, and trained replies."""
