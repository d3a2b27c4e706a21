"""Clusters from the signs of scores: s scores give s + 1 clusters, whose codes are the most frequent sign patterns."""

from __future__ import annotations

import numpy as np

from symsvd._numeric.arrays import Array


def nearest_codes(training_scores: Array, scores: Array) -> Array:
    """Find the cluster of each row of scores, from 0 for the most frequent code.

    A row takes the code with which most of its signs agree. Of codes equally near, it takes the one it leans to.
    """
    patterns, frequencies = np.unique(training_scores > 0, axis=0, return_counts=True)
    cluster_count = training_scores.shape[1] + 1
    most_frequent = np.argsort(-frequencies, kind="stable")[:cluster_count]
    codes = np.where(patterns[most_frequent], 1.0, -1.0)
    agreement = np.where(scores > 0, 1.0, -1.0) @ codes.T
    # The leaning is the inner product of the scaled scores with a code. Being below 1/2, it only breaks ties.
    scaled = scores / np.abs(training_scores).max(axis=0)
    leaning = scaled @ codes.T / (1 + 2 * np.abs(scaled).sum(axis=1, keepdims=True))
    return np.asarray((agreement + leaning).argmax(axis=1))
