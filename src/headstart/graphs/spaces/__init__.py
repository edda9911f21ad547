"""The sets of configs that a search for a node classifier can choose among."""
