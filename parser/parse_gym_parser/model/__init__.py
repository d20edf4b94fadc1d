"""A trained parser as data: its named parts, its vocabulary, and its file."""
