"""Sentences in, a vector a word out."""
