"""Ridge, lasso and elastic-net paths."""
