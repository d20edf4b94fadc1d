"""What an agent sees of a state."""
