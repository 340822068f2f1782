"""Generalised additive models: `gam`, and its two ways of fitting."""
