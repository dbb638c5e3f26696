"""The psychometric function's binomial likelihood."""

from scipy.special import gammaln

from benchmarks.likelihoods.psychometric import of_counts


def log_likelihood(params, trials, settings):
    levels, shown, ones = (trials[x].ravel() for x in ("level", "presentations", "successes"))
    orders = (gammaln(shown + 1) - gammaln(ones + 1) - gammaln(shown - ones + 1)).sum()
    return orders + of_counts(params, levels, ones, shown - ones, settings)
