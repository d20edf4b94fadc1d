"""Learned oracles: a Q-network, and the prices that its outputs stand for."""
