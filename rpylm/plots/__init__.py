"""Plots. Matplotlib is imported on first use, and its global style is never changed."""
