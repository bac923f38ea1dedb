"""Undirected Gaussian graphs, whose edges are terms to the ordinary searches."""
