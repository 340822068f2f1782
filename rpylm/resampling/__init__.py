"""R's random stream, folds, cross-validation and the bootstrap."""
