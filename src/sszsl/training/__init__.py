"""Fitting models to data, and measuring them. Only fitting needs torch."""
