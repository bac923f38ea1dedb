"""Gaussian DAGs, as equivalence classes."""
