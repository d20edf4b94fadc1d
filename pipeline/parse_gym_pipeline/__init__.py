"""What needs both the agents and the parser: the commands `run`, `oracle eval` and `experiment`."""
