"""Likelihoods in plain NumPy and SciPy: the baselines of the benchmarks, and oracles for tests."""
