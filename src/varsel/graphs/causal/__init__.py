"""Adjustment for confounders under a causal graph that the user gives."""
