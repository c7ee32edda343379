"""Running the adaptive model's chains, and running them on."""

from typing import Any

import numpy as np

from simstudy.core import seeds
from simstudy.core.memory import require_memory
from simstudy.core.samples import Array
from simstudy.core.threads import on_threads
from simstudy.kernels import additive, chain
from simstudy.kernels.additive import Kept, State
from simstudy.kernels.metropolis import run_chain
from simstudy.models.adaptive.mode import Mode
from simstudy.models.bayesian import criteria, draws_size

_THIN = 2  # sweeps for each draw, at first
_RECONSIDERED = 3, 10  # terms of each block in a sweep; the more subjects, the less they cost beside the likelihood
_GROWTH = 1.4  # of the chains, each time that they run on
_LONGEST = 40  # times their first length
_MOST_WORK = 3e10  # sweeps x subjects x coefficients, past which they do not run on
_MOST_HELD = 2e8  # numbers, likewise


class _Chain:
    def __init__(self, mode: Mode, rng: np.random.Generator) -> None:
        terms, n = mode.model.terms, len(mode.subjects.low)
        self._rng, self._given = rng, (mode.subjects, terms, State(*(part.copy() for part in mode.state)))
        in_play = additive.empty_in_play(terms, int(np.clip(n // 250, *_RECONSIDERED)))
        self._room = in_play, additive.empty_pass(terms, n), additive.empty_step(terms)
        self.kept, self.sums = additive.empty_kept(terms, 0), chain.empty_sums(n)

    def advance(self, burn_in: int, draws: int) -> None:
        new = additive.empty_kept(self._given[1], draws)
        run_chain(self._rng, *self._given, *self._room, new, self.sums, burn_in, _THIN)
        self.kept = Kept(*map(np.concatenate, zip(self.kept, new, strict=True)))


class Chains:
    """They start at the mode, each with a random stream of its own, so that threads change no bit."""

    def __init__(self, mode: Mode, rng: np.random.Generator, count: int, burn_in: int, draws: int) -> None:
        size = len(mode.state.beta)
        require_memory(draws_size(draws, 2 * size), f"{draws:,} draws of {size:,} coefficients", "keep fewer")
        self._mode, self._chains = mode, [_Chain(mode, own) for own in seeds.generators(rng, count)]
        self._wanted, self._length = -(-draws // count), 0
        self._advance(burn_in, self._wanted)

    def __len__(self) -> int:
        return len(self._chains)

    def _advance(self, burn_in: int, draws: int) -> None:
        on_threads(lambda each: each.advance(burn_in, draws), self._chains)
        self._length += draws

    @property
    def sweeps(self) -> int:
        """Of all the chains, after the burn-in."""
        return len(self) * self._length * _THIN

    @property
    def can_run_on(self) -> bool:
        work = _GROWTH * self.sweeps * len(self._mode.place) * len(self._mode.state.beta)
        held = _GROWTH * len(self) * self._length * len(self._mode.state.beta)
        return self._length < _LONGEST * self._wanted and work < _MOST_WORK and held < _MOST_HELD

    def run_on(self) -> None:
        self._advance(0, max(round((_GROWTH - 1) * self._length), self._wanted // 2, 1))

    def kept(self) -> Kept:
        """As many draws as were asked for, evenly along each chain. The log-likelihood is on the marker's scale."""
        evenly = np.linspace(0, self._length - 1, self._wanted).round().astype(int)
        parts = zip(*(each.kept for each in self._chains), strict=True)
        beta, shares, log_likelihood = (np.concatenate([own[evenly] for own in part]) for part in parts)
        return Kept(beta, shares, log_likelihood + self._mode.latent.log_jacobian.sum())

    def criteria(self, log_widths: Array) -> dict[str, Any]:
        """WAIC and LPML. `log_widths` turns the cells' probabilities into densities."""
        sums = chain.pooled_sums([each.sums for each in self._chains], self._length)
        own = chain.DensitySums(*(each[self._mode.place] for each in sums))
        return criteria(own, len(self) * self._length, self._mode.latent.log_jacobian - log_widths)
