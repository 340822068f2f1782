"""The triangular factor: build it, find its rank, add and drop columns. Arrays only.

SciPy is reached as `scipy.linalg.<name>`, so that it loads on first use and not on import.
"""
