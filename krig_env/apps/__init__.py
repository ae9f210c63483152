"""What is built on the package for people: contests, playing and reviewing."""
