"""Analysis of variance, single-term changes, influence and tests."""
