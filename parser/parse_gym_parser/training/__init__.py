"""Teaching a parser from an oracle. Recipes, reports and run files load no torch."""
