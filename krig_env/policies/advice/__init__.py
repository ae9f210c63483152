"""Advice: what each of a seat's cards is worth."""
