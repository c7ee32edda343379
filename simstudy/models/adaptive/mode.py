"""The adaptive model's posterior mode on one latent scale, and the evidence for it."""

import numpy as np

from simstudy.core.samples import Array, Indices, Mask
from simstudy.kernels import additive, chain
from simstudy.kernels.additive import BLOCKS, State
from simstudy.kernels.ascent import climb
from simstudy.kernels.shape import FIRST_SHAPE, LOCATION, LOG_SCALE, PREDICTORS
from simstudy.models.adaptive.prior import Model
from simstudy.models.adaptive.warps import WILDEST, Warp

_NARROW = 0.05  # of the marker's latent sd; a narrower cell counts as an exact value
_SMALLEST = 1e-4  # size of a term


class Latent:
    """The healthy subjects' cells on a latent scale, and what each adds to put its likelihood on the marker's."""

    def __init__(self, warp: Warp, low: Array, high: Array) -> None:
        start, end = (warp.forward(edge).clip(-WILDEST, WILDEST) for edge in (low, high))
        exact, middle = end - start < _NARROW, (start + end) / 2
        self.warp, self.low, self.high = warp, np.where(exact, middle, start), np.where(exact, middle, end)
        self.log_jacobian, width = np.zeros(len(low)), (high - low)[exact]
        log_width = np.log(np.where((width > 0) & (width < np.inf), width, 1))
        self.log_jacobian[exact] = warp.log_slope(warp.inverse(middle[exact])) + log_width
        self.wild = additive.wild_likelihoods(self.low, self.high)

    def with_wild_law_of(self, other: "Latent") -> "Latent":
        """So that, when scales are compared, none gains by making a wild value look less wild."""
        self.wild = other.wild * np.exp((other.log_jacobian - self.log_jacobian).clip(-300, 300))
        return self


class Mode:
    """A state of a model, with the room to move it uphill. It starts at 0, with every term in at its typical size."""

    def __init__(self, model: Model, design: Array, latent: Latent) -> None:
        self.model, self.latent, terms = model, latent, model.terms
        self.subjects, self.place = additive.subjects_of(design, latent.low, latent.high, latent.wild)
        shares, information = np.array([1, 1e-6, 1e-6]), np.eye(PREDICTORS)
        information[LOG_SCALE, LOG_SCALE] = 2
        self.state = State(np.zeros(len(terms.term)), terms.typical.copy(), shares, information, np.full(BLOCKS, 2.0))
        self._pass, self._step = additive.empty_pass(terms, len(self.subjects.low)), additive.empty_step(terms)
        self._in_play, self._unused = additive.empty_in_play(terms), chain.empty_sums(1)
        self.evidence = -np.inf

    def start_from(self, other: "Mode") -> "Mode":
        """Take over the terms that both models have, and leave the others out."""
        theirs = {term: g for g, term in enumerate(other.model.listed)}
        source = np.array([theirs.get(term, -1) for term in self.model.listed])
        self.state.size[:] = other.state.size[source] * (source >= 0)
        self.state.beta[source[self.model.terms.term] >= 0] = other.state.beta[np.isin(other.model.terms.term, source)]
        self.state.shares[:], self.state.information[:] = other.state.shares, other.state.information
        return self

    def climb(self, rounds: int, tolerance: float, state: State | None = None) -> float:
        room = self._in_play, self._pass, self._step, self._unused
        return climb(self.subjects, self.model.terms, state or self.state, *room, rounds, tolerance, len(self.place))

    def refitted(self, counts: Array) -> State:
        """The mode when each subject counts this often. The terms' sizes are held."""
        state, self.subjects.counts[self.place] = State(*(part.copy() for part in self.state)), counts
        self.climb(30, 0.01, state)
        self.subjects.counts[self.place] = 1
        return state

    def settle(self, rounds: int) -> Array:
        """Climb, and resize the location's terms by MacKay's rule, in turn. Returns each term's degrees of freedom.

        `evidence` is then Laplace's approximation, on the marker's own scale.
        """
        terms, (beta, size, *_) = self.model.terms, self.state
        for _ in range(rounds):
            height = self.climb(3, 0.05) + self.latent.log_jacobian.sum()
            used, _, shrinking = self._shrinking()
            last, self.evidence = self.evidence, height - np.linalg.slogdet(shrinking)[1] / 2
            located = used[terms.predictor[used] == LOCATION]
            freedom = 1 - np.linalg.inv(shrinking[: len(located), : len(located)]).diagonal()
            squares = (beta[located] / terms.unit[located]) ** 2
            squares, freedom = (np.bincount(terms.term[located], each, len(size)) for each in (squares, freedom))
            resized = (terms.spread > 0) & (size > 0) & (np.arange(len(size)) < terms.block_start[1])
            size[resized] = np.sqrt(squares / freedom.clip(1e-12))[resized].clip(_SMALLEST)
            if abs(self.evidence - last) < 0.1:
                break
        return freedom

    def _shrinking(self) -> tuple[Indices, Array, Array]:
        """The coefficients in use, their prior sd S, and I + S H S, with H their information within each block."""
        terms = self.model.terms
        used = np.flatnonzero(sd := self.state.size[terms.term] * terms.unit)
        column, predictor = terms.column[used], terms.predictor[used]
        products, z = self.subjects.gram[column[:, None], column], self.subjects.design[column[predictor == LOCATION]]
        products[: len(z), : len(z)] = (z * self._pass.precision) @ z.T
        block = np.minimum(predictor, FIRST_SHAPE)
        information = products * self.state.information[predictor[:, None], predictor] * np.equal.outer(block, block)
        return used, sd[used], np.eye(len(used)) + np.outer(sd[used], sd[used]) * information

    def response_to_prior(self) -> Array:
        """How the mode would move if each coefficient's prior mean moved by one sd, (coefficients in use, P)."""
        used, sd, shrinking = self._shrinking()
        response = np.zeros((len(used), len(self.state.beta)))
        response[:, used] = np.linalg.inv(shrinking) * sd
        return response

    def take_out(self, terms: Mask) -> None:
        """`terms` has a truth value for each."""
        self.state.size[terms], self.state.beta[terms[self.model.terms.term]] = 0, 0

    def size_of(self, terms: Mask) -> float:
        """The root mean square of the sum of some of the location's terms, in residual sd."""
        own = terms[self.model.terms.term]
        fitted = self.state.beta[own] @ self.subjects.design[self.model.terms.column[own]]
        return float(np.sqrt(fitted**2 @ self._pass.weights / len(self.place))) / self.residual_sd

    @property
    def residual_sd(self) -> float:
        return float(np.exp(self.state.beta[self.model.terms.predictor == LOG_SCALE][0]))
