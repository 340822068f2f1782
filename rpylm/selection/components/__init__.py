"""Regression on principal and partial least squares components."""
