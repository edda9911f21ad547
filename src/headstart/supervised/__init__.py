"""What every kind of prediction shares: targets, folds, the search and the choice. It knows no graphs."""
