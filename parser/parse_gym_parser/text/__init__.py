"""From raw text to sentences."""
