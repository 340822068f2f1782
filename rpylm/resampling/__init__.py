"""Folds, cross-validation and the bootstrap."""
