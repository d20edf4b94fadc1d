"""Trees as lists of heads, without words: checking, packing, projectivity and generating."""
