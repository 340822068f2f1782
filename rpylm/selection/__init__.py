"""Stepwise search, best subsets, penalised paths and components."""
