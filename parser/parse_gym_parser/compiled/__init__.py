"""The backend that needs no torch."""
