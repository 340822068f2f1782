"""Distributions, and R's random stream."""
