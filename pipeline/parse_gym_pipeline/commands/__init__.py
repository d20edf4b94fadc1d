"""The commands that need both the agents and the parser."""
