"""Simulating and fitting, from tables to results."""
