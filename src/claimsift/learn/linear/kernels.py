"""Logistic regression's compiled loop, in float64 and with a category as one look-up."""

import math

from claimsift.evaluate.metrics import Array
from claimsift.learn.jit import at, kernel


@kernel
def log_loss(
    numbers: Array,
    codes: Array,
    rows: Array,
    means: Array,
    first_level: Array,
    coefficients: Array,
    labels: Array,
    weights: Array,
    gradient: Array,
    logits: Array,
) -> float:
    """Write each row's logit. Given labels, add the weighted log loss's gradient and return the loss.

    The coefficients are those of the numbers less their means, then of each level, then the intercept.
    """
    columns, categories, loss = numbers.shape[1], codes.shape[1], 0.0
    mean, slopes, sums = at(means, 0), at(coefficients, 0), at(gradient, 0)
    first, intercept = at(first_level, 0), len(coefficients) - 1
    for position in range(len(rows)):
        row, code = at(numbers, rows[position] * columns), at(codes, rows[position] * categories)
        logit = 0.0
        for column in range(columns):
            value = row[column] - mean[column]
            logit += slopes[column] * (value if value == value else 0.0)
        for category in range(categories):
            if code[category] >= 0:
                logit += slopes[first[category] + code[category]]
        logits[position] = logit + slopes[intercept]
        if not len(labels):
            continue
        sign = 2.0 * labels[position] - 1.0
        margin = sign * logits[position]
        odds = math.exp(-abs(margin))
        loss += weights[position] * (math.log(1.0 + odds) - (margin if margin < 0 else 0.0))
        error = -sign * weights[position] * (odds if margin > 0 else 1.0) / (1.0 + odds)
        for column in range(columns):
            value = row[column] - mean[column]
            sums[column] += error * (value if value == value else 0.0)
        for category in range(categories):
            if code[category] >= 0:
                sums[first[category] + code[category]] += error
        sums[intercept] += error
    return loss
