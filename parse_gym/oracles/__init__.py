"""Oracles: static, exact and learned."""
