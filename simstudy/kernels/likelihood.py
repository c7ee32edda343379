"""The adaptive model's passes over the subjects: its log-likelihood and gradient, and who is wild."""

import math
from typing import Any

import numpy as np

from simstudy.kernels import shape
from simstudy.kernels.additive import Array, Indices, InPlay, Pass, State, Subjects, Terms
from simstudy.kernels.chain import DensitySums
from simstudy.kernels.jit import called, inlined
from simstudy.kernels.labelling import add_to_sums
from simstudy.kernels.lanes import TILE, maximum, store, tile_at, tile_of, total, where
from simstudy.kernels.shape import FIRST_SHAPE, LOCATION, LOG_SCALE, PREDICTORS
from simstudy.kernels.special import exp, log, normal

_LOG_ROOT_2_PI = math.log(2 * math.pi) / 2
_LEAST = 1e-150  # added to a probability, so that its logarithm and its inverse are finite


@inlined
def set_predictors(out: Array, design: Array, i: int, column: Indices, beta: Array, in_play: InPlay) -> None:
    """Each predictor, for the tile of subjects that starts at i."""
    for p in range(PREDICTORS):
        value = tile_of(0.0)
        for k in range(in_play.start[p], in_play.start[p + 1]):
            j = np.uint64(in_play.listed[np.uint64(k)])
            value += beta[j] * tile_at(design, (column[j], i))
        store(out, (p, 0), value)


@inlined
def _exact_value(room: Pass, slopes: Array, t: Any, inverse_scale: Any) -> Any:
    """The log density, phi(g(e)) g'(e) / scale. Its derivatives by the predictors are left in `room.scores`."""
    e = shape.standardised(room.predictors, t, inverse_scale)
    g, slope, curvature = shape.to_normal(room.predictors, slopes, e, room.parts[0])
    inverse_slope = 1.0 / slope
    by_e = curvature * inverse_slope - g * slope
    store(room.scores, (LOCATION, 0), 0.0 - by_e * inverse_scale)
    store(room.scores, (LOG_SCALE, 0), -1.0 - by_e * e)
    shape.add_shape_scores(room.scores, slopes, room.parts[0], by_e, 0.0 - g, inverse_slope)
    return log(slope * inverse_scale) - 0.5 * g * g - _LOG_ROOT_2_PI


@inlined
def _interval(room: Pass, slopes: Array, low: Any, high: Any, inverse_scale: Any) -> Any:
    """The log probability, Phi(g(e_high)) - Phi(g(e_low)), with its derivatives as for an exact value."""
    e_low = shape.standardised(room.predictors, low, inverse_scale)
    e_high = shape.standardised(room.predictors, high, inverse_scale)
    g_low, slope_low, _ = shape.to_normal(room.predictors, slopes, e_low, room.parts[0])
    g_high, slope_high, _ = shape.to_normal(room.predictors, slopes, e_high, room.parts[1])
    side = where(g_low + g_high < 0.0, -1.0, 1.0)  # subtract in the nearer tail
    (tail_low, density_low), (tail_high, density_high) = normal(side * g_low), normal(side * g_high)
    probability = maximum(side * (tail_low - tail_high), 0.0) + _LEAST
    inverse = 1.0 / probability
    by_low, by_high = 0.0 - density_low * inverse, density_high * inverse
    store(room.scores, (LOCATION, 0), 0.0 - (by_low * slope_low + by_high * slope_high) * inverse_scale)
    store(room.scores, (LOG_SCALE, 0), 0.0 - by_low * slope_low * e_low - by_high * slope_high * e_high)
    shape.add_shape_scores(room.scores, slopes, room.parts[0], by_low * slope_low, by_low, tile_of(0.0))
    shape.add_shape_scores(room.scores, slopes, room.parts[1], by_high * slope_high, by_high, tile_of(0.0))
    return log(probability)


@inlined
def _evaluate_tile(subjects: Subjects, terms: Terms, beta: Array, in_play: InPlay, room: Pass, i: int) -> Any:
    """The log-likelihoods of a tile of ordinary values, and 1 / scale."""
    set_predictors(room.predictors, subjects.design, i, terms.column, beta, in_play)
    slopes = room.slopes[min(i // TILE, len(room.slopes) - 1)]
    shape.update_slopes(slopes, room.predictors)
    for p in range(FIRST_SHAPE, PREDICTORS):
        store(room.scores, (p, 0), tile_of(0.0))
    low, inverse_scale = tile_at(subjects.low, (i,)), shape.inverse_scale(room.predictors)
    if i < subjects.exact:
        return _exact_value(room, slopes, low, inverse_scale), inverse_scale
    return _interval(room, slopes, low, tile_at(subjects.high, (i,)), inverse_scale), inverse_scale


@inlined
def _add_to_gradient(subjects: Subjects, terms: Terms, in_play: InPlay, room: Pass, i: int, block: int) -> None:
    """Of this block and the later ones. A block has the number of its first predictor."""
    for p in range(block, PREDICTORS):
        score = tile_at(room.weights, (i,)) * tile_at(room.scores, (p, 0))
        for k in range(in_play.start[p], in_play.start[p + 1]):
            z = tile_at(subjects.design, (terms.column[np.uint64(in_play.listed[np.uint64(k)])], i))
            store(room.sums, (k, 0), tile_at(room.sums, (k, 0)) + score * z)


@inlined
def _take_gradient(gradient: Array, in_play: InPlay, room: Pass) -> None:
    for k in range(in_play.start[PREDICTORS]):
        gradient[k] = total(tile_at(room.sums, (k, 0)))
        store(room.sums, (k, 0), tile_of(0.0))


@called
def log_likelihood(
    subjects: Subjects, terms: Terms, beta: Array, in_play: InPlay, room: Pass, gradient: Array, block: int
) -> float:
    """Of the subjects that are not wild. `gradient` gets its derivatives by the coefficients in play.

    Those of the blocks before `block`, which a sweep has done with, are left at 0.
    """
    result = tile_of(0.0)
    for i in range(0, len(subjects.low), TILE):
        result += tile_at(room.weights, (i,)) * _evaluate_tile(subjects, terms, beta, in_play, room, i)[0]
        _add_to_gradient(subjects, terms, in_play, room, i, block)
    _take_gradient(gradient, in_play, room)
    return total(result)


@inlined
def _add_to_products(room: Pass, weights: Any, inverse_scale: Any) -> None:
    store(room.scores, (LOCATION, 0), tile_at(room.scores, (LOCATION, 0)) / inverse_scale)
    for p in range(PREDICTORS):
        score = weights * tile_at(room.scores, (p, 0))
        for q in range(p + 1):
            store(room.products, (p, q, 0), tile_at(room.products, (p, q, 0)) + score * tile_at(room.scores, (q, 0)))


@called
def label_wild(
    subjects: Subjects,
    terms: Terms,
    state: State,
    in_play: InPlay,
    room: Pass,
    gradient: Array,
    sums: DensitySums,
    at_random: bool,
    tuning: bool,
    record: bool,
) -> tuple[float, float]:
    """Label each subject as ordinary, wildly low or wildly high: by `room.uniform`, or else in part as each.

    Returns what `log_likelihood` then gives, and the log-likelihood of everyone with the labels summed out.
    `tuning` adds the scores' products to `room.products`; `record` adds the densities to `sums`.
    """
    given_labels, marginal, first = tile_of(0.0), tile_of(0.0), sums.ratio[0] == 0
    all_ordinary, all_low, all_high = tile_of(0.0), tile_of(0.0), tile_of(0.0)
    for i in range(0, len(subjects.low), TILE):
        own, inverse_scale = _evaluate_tile(subjects, terms, state.beta, in_play, room, i)
        low, high = state.shares[1] * tile_at(subjects.wild, (0, i)), state.shares[2] * tile_at(subjects.wild, (1, i))
        ordinary = state.shares[0] * exp(own)
        density, counts = ordinary + low + high + 1e-300, tile_at(subjects.counts, (i,))
        if at_random:
            target = tile_at(room.uniform, (i,)) * density
            ordinary, low = where(target >= low + high, 1.0, 0.0), where(target < low, 1.0, 0.0)
            high = 1.0 - ordinary - low
        else:
            ordinary, low, high = ordinary / density, low / density, high / density
        weights = counts * ordinary
        all_ordinary, all_low, all_high = all_ordinary + weights, all_low + counts * low, all_high + counts * high
        store(room.weights, (i,), weights)
        store(room.precision, (i,), weights * inverse_scale * inverse_scale)
        given_labels += weights * own
        _add_to_gradient(subjects, terms, in_play, room, i, LOCATION)
        if tuning:
            _add_to_products(room, weights, inverse_scale)
        if record or not at_random:
            log_density = log(density)
            marginal += counts * log_density
            if record:
                add_to_sums(sums, (i,), log_density, first)
    _take_gradient(gradient, in_play, room)
    room.tally[0], room.tally[1], room.tally[2] = total(all_ordinary), total(all_low), total(all_high)
    return total(given_labels), total(marginal)


@inlined
def learn_information(state: State, room: Pass, rate: float) -> None:
    """Move one subject's information towards the mean of the scores' products, which are then cleared."""
    for p in range(PREDICTORS):
        for q in range(p + 1):
            seen = total(tile_at(room.products, (p, q, 0))) / (room.tally[0] + 1)
            state.information[p, q] += rate * (seen - state.information[p, q])
            state.information[q, p] = state.information[p, q]
            store(room.products, (p, q, 0), tile_of(0.0))
