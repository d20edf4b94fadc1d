"""`parse-gym experiment`: a grid of parser trainings, its stored results, and reports on them."""
