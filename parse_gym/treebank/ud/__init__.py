"""Universal Dependencies: the names of its treebanks, and downloading them."""
