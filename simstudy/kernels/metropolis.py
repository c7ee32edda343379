"""The sampler of the adaptive model. Its steps are numbered as in docs/adaptive.md."""

import math
from typing import Any

import numba
import numpy as np

from simstudy.kernels import additive, blocks, chain, linalg
from simstudy.kernels.additive import BLOCKS, Array, InPlay, Kept, Pass, State, Step, Subjects, Terms
from simstudy.kernels.chain import DensitySums
from simstudy.kernels.jit import GENERATOR, INT, called, inlined, kernel
from simstudy.kernels.likelihood import label_wild, learn_information, log_likelihood
from simstudy.kernels.linalg import Systems

_ACCEPTED = 0.6  # the share of proposals that the burn-in aims at
_SWAPS = 0.4  # the share of a local term's moves that pass it to its neighbour
_LEAST_CAUTION, _MOST_CAUTION = 1.2, 1e4


@inlined
def choose_terms(rng: Any, terms: Terms, in_play: InPlay) -> None:
    """Step 1: the terms whose sizes this sweep reconsiders. The choice does not depend on the state."""
    for block in range(BLOCKS):
        for k in range(in_play.reconsidered.shape[1]):
            g, target = terms.block_start[block], rng.random()
            while g < terms.block_start[block + 1] - 1 and terms.turn[g] < target:
                g += 1
            in_play.reconsidered[block, k] = g


@inlined
def draw_shares(rng: Any, terms: Terms, state: State, room: Pass) -> None:
    """Step 3: the shares of ordinary and wild values are Dirichlet."""
    whole = 0.0
    for k in range(3):
        state.shares[k] = rng.standard_gamma(terms.wild_counts[k] + room.tally[k])
        whole += state.shares[k]
    for k in range(3):
        state.shares[k] /= whole


@inlined
def propose_size(rng: Any, terms: Terms, size: Array, g: int) -> float:
    """Pass a term's size to its neighbour, or bring it in, take it out or resize it.

    Returns the log of the Metropolis-Hastings ratio without the data.
    """
    other, absent = terms.neighbour[g], terms.absent[g]
    if other != g and size[g] + size[other] > 0 and rng.random() < _SWAPS:
        size[g], size[other] = size[other], size[g]
        return 0.0
    # Taking a term out is proposed half as often as bringing it in; a lone kink's is rarer still, for the swaps.
    log_odds = math.log((1 - absent) / (absent + 1e-300) * 0.5 * (1 - _SWAPS if other != g and size[other] == 0 else 1))
    if size[g] == 0:
        for k in range(len(size)):
            if size[k] > 0 and terms.family[k] == terms.family[g]:
                return 0.0
        size[g] = terms.typical[g] * math.exp(terms.spread[g] * rng.standard_normal())
        return log_odds
    if rng.random() < 0.5 and absent > 0:
        size[g] = 0.0
        return -log_odds
    kept = 0.9 * math.log(size[g] / terms.typical[g])  # a step that is reversible under the prior
    size[g] = terms.typical[g] * math.exp(kept + math.sqrt(1 - 0.9**2) * terms.spread[g] * rng.standard_normal())
    return 0.0


@called
def propose_block(rng: Any, terms: Terms, state: State, in_play: InPlay, step: Step, data: Array, block: int) -> None:
    """Step 4b: new sizes and coefficients, by moves that are reversible under their posterior given the pseudo-data."""
    count, caution = blocks.span(in_play, block)[1], state.caution[block]
    sd, current, proposed = step.vectors[0, 0], step.vectors[1], step.vectors[2]
    system, other_system = step.current, step.proposed
    blocks.copy(step.size, state.size)
    blocks.set_prior_sd(sd, terms, step.size, in_play, block)
    evidence = blocks.condition(system, current, step, caution, data, sd, count)
    for g in in_play.reconsidered[block]:  # the opposite order is as likely, so the sequence is reversible too
        own, neighbours = step.size[g], step.size[terms.neighbour[g]]
        log_ratio = propose_size(rng, terms, step.size, g)
        if step.size[g] == own:
            continue
        blocks.set_prior_sd(sd, terms, step.size, in_play, block)
        new_evidence = blocks.condition(other_system, proposed, step, caution, data, sd, count)
        if rng.standard_exponential() > evidence - new_evidence - log_ratio:
            evidence, system, other_system, current, proposed = new_evidence, other_system, system, proposed, current
        else:
            step.size[g], step.size[terms.neighbour[g]] = own, neighbours
    for k in range(count):
        current[0, k] += rng.standard_normal()
    blocks.copy(step.beta, state.beta)
    blocks.set_prior_sd(sd, terms, step.size, in_play, block)
    blocks.scatter(step.beta, system, current, sd, in_play, block)


@inlined
def _whiten(out: Array, root: Systems, beta: Array, gradient: Array, in_play: InPlay, block: int) -> None:
    """With R'R = H: out[0] = R beta and out[1] = R'^-1 gradient."""
    first, count = blocks.span(in_play, block)
    blocks.gather(out[1, 0], beta, in_play, block)
    linalg.multiply_factor(out[0, 0], root, out[1, 0], count)
    for k in range(count):
        out[1, 0, k] = gradient[first + k]
    linalg.solve_transposed(root, out[1], count)


@inlined
def _log_mismatch(pseudo: Array, whitened: Array, caution: float, count: int) -> float:
    """The pseudo-data's log density at a state, less the normal log-likelihood that the proposal puts in its place."""
    result = 0.0
    for k in range(count):
        beta, gradient = whitened[0, 0, k], whitened[1, 0, k]
        result -= (pseudo[k] - caution * beta - gradient) ** 2 / (2 * (caution - 1))
        result += (pseudo[k] - caution * beta) ** 2 / (2 * caution)
    return result


@called
def update_block(
    rng: Any,
    subjects: Subjects,
    terms: Terms,
    state: State,
    in_play: InPlay,
    room: Pass,
    step: Step,
    block: int,
    current: float,
) -> tuple[float, bool]:
    """Step 4: a block's sizes and coefficients. Returns the log-likelihood, and whether the proposal was accepted."""
    count, caution = blocks.span(in_play, block)[1], state.caution[block]
    whitened, pseudo, data = step.vectors[3:5], step.vectors[5, 0], step.vectors[6, 0]
    blocks.set_information(step.information, subjects, terms, state, in_play, room, block)
    linalg.combine_symmetric(step.root.matrices[0], step.information, 0.0, step.information, count)
    linalg.factorise(step.root, np.int64(1), count)
    # Step 4a: pseudo-data ~ N(caution H beta + gradient, (caution - 1) H).
    _whiten(whitened, step.root, state.beta, step.gradients[0], in_play, block)
    for k in range(count):
        pseudo[k] = caution * whitened[0, 0, k] + whitened[1, 0, k] + math.sqrt(caution - 1) * rng.standard_normal()
    linalg.multiply_factor_transposed(data, step.root, pseudo, count)
    before = current + _log_mismatch(pseudo, whitened, caution, count)
    propose_block(rng, terms, state, in_play, step, data, block)
    # Step 4c: the ratio is 1 if the log-likelihood is quadratic with curvature H.
    proposed = log_likelihood(subjects, terms, step.beta, in_play, room, step.gradients[1], block)
    _whiten(whitened, step.root, step.beta, step.gradients[1], in_play, block)
    if not rng.standard_exponential() > before - proposed - _log_mismatch(pseudo, whitened, caution, count):
        return current, False
    blocks.copy(state.beta, step.beta)
    blocks.copy(state.size, step.size)
    blocks.copy(step.gradients[0], step.gradients[1])
    return proposed, True


def _argument_types() -> list[Any]:
    examples = additive.examples()
    return [*map(numba.typeof, (*examples, additive.empty_kept(examples[1], 1), chain.empty_sums(1)))]


@kernel(GENERATOR, *_argument_types(), INT, INT)
def run_chain(
    rng: Any,
    subjects: Subjects,
    terms: Terms,
    state: State,
    in_play: InPlay,
    room: Pass,
    step: Step,
    kept: Kept,
    sums: DensitySums,
    burn_in: int,
    thin: int,
) -> None:
    """Tune the proposals through `burn_in` sweeps, and then make `thin` for each draw that `kept` has room for."""
    for sweep in range(-burn_in, thin * len(kept.beta)):
        tuning, keep = sweep < 0 and sweep % 4 == 0, sweep >= 0 and sweep % thin == thin - 1
        rate = 1 / math.sqrt(sweep + burn_in + 10)
        choose_terms(rng, terms, in_play)
        blocks.list_in_play(terms, state, in_play)
        for i in range(len(room.uniform)):
            room.uniform[i] = rng.random()
        # Step 2: who is wild.
        current, marginal = label_wild(
            subjects, terms, state, in_play, room, step.gradients[0], sums, True, tuning, keep
        )
        if keep:
            blocks.copy(kept.beta[sweep // thin], state.beta)
            blocks.copy(kept.shares[sweep // thin], state.shares)
            kept.log_likelihood[sweep // thin] = marginal
        if tuning:
            learn_information(state, room, rate)
        draw_shares(rng, terms, state, room)
        for block in range(BLOCKS):
            current, accepted = update_block(rng, subjects, terms, state, in_play, room, step, block, current)
            if sweep < 0:
                caution = 1 + (state.caution[block] - 1) * math.exp(2 * rate * (_ACCEPTED - accepted))
                state.caution[block] = min(max(caution, _LEAST_CAUTION), _MOST_CAUTION)
