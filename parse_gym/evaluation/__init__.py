"""Measuring oracles and policies against the exact oracle."""
