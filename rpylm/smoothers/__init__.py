"""Curves that follow the data, with no formula for their shape."""
