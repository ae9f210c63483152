"""Policies in Python files: running one among its helpers, and finding its policy."""
