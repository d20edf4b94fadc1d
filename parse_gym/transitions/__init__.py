"""Moves, systems, states, and the compiled kernel that holds the rules."""
