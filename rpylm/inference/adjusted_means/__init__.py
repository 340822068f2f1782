"""Adjusted means: predictions on a reference grid, averaged and compared as emmeans does."""
