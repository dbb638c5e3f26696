"""Fitting models that have only a simulator: simulate once, learn, and apply that to everyone."""
