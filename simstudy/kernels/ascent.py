"""The mode of the adaptive model's posterior, with the terms' sizes held, by Fisher scoring a block at a time.

A joint mode makes the scale too small, and with few subjects 0. So, as in restricted maximum likelihood, the scale is
given back the degrees of freedom that the location takes: that number times its intercept is added to the objective.
"""

import numba

from simstudy.kernels import additive, blocks, chain, linalg
from simstudy.kernels.additive import BLOCKS, Array, InPlay, Pass, State, Step, Subjects, Terms
from simstudy.kernels.chain import DensitySums
from simstudy.kernels.jit import FLOAT, INT, inlined, kernel
from simstudy.kernels.likelihood import label_wild, learn_information, log_likelihood
from simstudy.kernels.shape import LOCATION, LOG_SCALE

_HALVINGS = 8
_LEAST_WILD = 1e-3  # subjects of each kind, so that a share can grow again


@inlined
def _log_prior(terms: Terms, size: Array, beta: Array, in_play: InPlay, freedom: float) -> float:
    result = freedom * beta[in_play.listed[in_play.start[LOG_SCALE]]]
    for j in in_play.listed[: in_play.start[-1]]:
        result -= (beta[j] / (size[terms.term[j]] * terms.unit[j])) ** 2 / 2
    return result


@inlined
def _propose_step(terms: Terms, state: State, in_play: InPlay, step: Step, block: int, freedom: float) -> None:
    """`step.beta` gets the top of the normal approximation."""
    (first, count), sd, solved = blocks.span(in_play, block), step.vectors[0, 0], step.vectors[1]
    beta, data = step.vectors[2, 0], step.vectors[3, 0]
    blocks.gather(beta, state.beta, in_play, block)
    linalg.clear(data)
    data[0] = freedom if block == LOG_SCALE else 0.0
    for j in range(count):
        data[j] += step.gradients[0, first + j] + step.information[j, j] * beta[j]
        for k in range(j + 1, count):
            data[j] += step.information[j, k] * beta[k]
            data[k] += step.information[j, k] * beta[j]
    blocks.set_prior_sd(sd, terms, state.size, in_play, block)
    blocks.condition(step.current, solved, step, 1.0, data, sd, count)
    blocks.copy(step.beta, state.beta)
    blocks.scatter(step.beta, step.current, solved, sd, in_play, block)


@inlined
def _take_step(
    subjects: Subjects,
    terms: Terms,
    state: State,
    in_play: InPlay,
    room: Pass,
    step: Step,
    block: int,
    current: float,
    freedom: float,
) -> float:
    """Halved until it gains. Returns the log-likelihood."""
    height = current + _log_prior(terms, state.size, state.beta, in_play, freedom)
    for _ in range(_HALVINGS):
        proposed = log_likelihood(subjects, terms, step.beta, in_play, room, step.gradients[1], block)
        if proposed + _log_prior(terms, state.size, step.beta, in_play, freedom) >= height - 1e-9:
            blocks.copy(state.beta, step.beta)
            blocks.copy(step.gradients[0], step.gradients[1])
            return proposed
        for j in range(len(step.beta)):
            step.beta[j] = (step.beta[j] + state.beta[j]) / 2
    return current


@inlined
def _freedom(step: Step, count: int) -> float:
    """Roughly, from the pivots of the factor that `blocks.condition` left."""
    result = 0.0
    for j in range(count):
        result += 1 - step.current.reciprocals[0, j] ** 2
    return result


@kernel(*map(numba.typeof, (*additive.examples(), chain.empty_sums(1))), INT, FLOAT, FLOAT)
def climb(
    subjects: Subjects,
    terms: Terms,
    state: State,
    in_play: InPlay,
    room: Pass,
    step: Step,
    unused: DensitySums,
    rounds: int,
    tolerance: float,
    most_freedom: float,
) -> float:
    """Move `state` uphill until a round gains less than `tolerance`. Returns the log posterior, less a constant."""
    blocks.list_in_play(terms, state, in_play)
    height, freedom, gradient = -1e300, 0.0, step.gradients[0]
    for turn in range(rounds + 1):
        current, marginal = label_wild(subjects, terms, state, in_play, room, gradient, unused, False, True, False)
        last, height = height, marginal + _log_prior(terms, state.size, state.beta, in_play, 0.0)
        learn_information(state, room, 0.3)
        if turn == rounds or abs(height - last) < tolerance:
            break
        everyone = room.tally[0] + room.tally[1] + room.tally[2] + terms.wild_counts[0]
        for k in range(1, 3):
            state.shares[k] = (room.tally[k] + _LEAST_WILD) / everyone
        state.shares[0] = 1 - state.shares[1] - state.shares[2]
        for block in range(BLOCKS):
            blocks.set_information(step.information, subjects, terms, state, in_play, room, block)
            _propose_step(terms, state, in_play, step, block, freedom)
            if block == LOCATION:
                freedom = min(_freedom(step, blocks.span(in_play, block)[1]), most_freedom)
            current = _take_step(subjects, terms, state, in_play, room, step, block, current, freedom)
    return height
