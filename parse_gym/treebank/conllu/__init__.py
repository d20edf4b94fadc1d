"""The CoNLL-U format: from bytes to sentences, and back."""
