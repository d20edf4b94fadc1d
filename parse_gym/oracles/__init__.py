"""Oracles (static, exact and learned), and how to measure them."""
