"""A fixed ladder of generated tasks, on which agents are compared."""
