"""The rules of each family of systems: when a move is legal, what arc it makes, and what it does to the words."""
