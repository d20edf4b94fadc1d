"""What every trainer shares: its folder and lock, clock, settings and checkpoints."""
