"""Works the statistics out a second way, with SciPy: python3 reference.py > reference.json"""
import json

import numpy as np
from scipy import optimize, special, stats

random = np.random.default_rng(1)
RATES = np.array([0.003, 0.03, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.97, 0.997])
GUESS = np.array([18, 9, 7, 6, 6.5, 7, 6.5, 6, 7, 9, 18]) / 100


def paired(tasks, k):
    rates = random.beta(0.32, 0.24, tasks)
    before, after = random.binomial(k, rates), random.binomial(k, rates**0.7)
    changes = (after - before) / k
    # With both sides alike, a task's passes fall on either side as a hypergeometric draw.
    variance = sum(4 * stats.hypergeom(2 * k, both, k).var() for both in before + after) + 1
    these = stats.norm.interval(0.95, changes.mean(), np.sqrt(variance) / (k * tasks))
    unseen = stats.ttest_1samp([*changes, 0.5**0.5, -(0.5**0.5)], 0).confidence_interval()
    return dict(k=k, before=before, after=after, these_tasks=these, unseen_tasks=tuple(unseen))


def cost(size):
    before = random.lognormal(0, 1, size).round(3)
    after = (before * random.lognormal(-0.2, 0.3, size)).round(3)
    gradient = np.array([-1 / before.mean(), 1 / after.mean()])
    error = np.sqrt(gradient @ np.cov(before, after) @ gradient / size)
    bounds = stats.t.interval(0.95, size - 1, np.log(after.sum() / before.sum()), error)
    return dict(before=before, after=after, bounds=np.expm1(bounds))


def prior(tasks):
    passes = random.binomial(4, random.beta(0.32, 0.24, tasks))
    likelihood = stats.binom.pmf(passes[:, None], 4, RATES)

    def loss(logits):
        weights = special.softmax(logits)
        return -np.log(likelihood @ weights).sum() - 10 * GUESS @ np.log(weights)

    return dict(trials=4, passes=passes, weights=special.softmax(optimize.minimize(loss, np.log(GUESS)).x))


print(json.dumps(
    dict(
        student=[dict(degrees=d, level=p, quantile=stats.t.ppf(p / 100, d)) for d in (1, 2, 3, 4, 9, 88) for p in (97.5, 99.5)],
        paired=[paired(12, 2), paired(22, 2), paired(15, 5)],
        cost=[cost(2), cost(6), cost(12)],
        prior=[prior(20)],
    ),
    default=lambda array: array.tolist(),
))
