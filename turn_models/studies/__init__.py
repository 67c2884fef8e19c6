"""Cross-validation, grid search and the papers' experiments."""
