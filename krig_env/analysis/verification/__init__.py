"""The claims that `krig verify` checks against published results and the solver."""
