"""The web page of a review: what it shows, and the markup, style and script that draw it."""
