"""Layers for training that are faster on a CPU than torch's, which compile a kernel for every new batch shape."""
