"""bnp with the paper's own sampler: one chain and no label swaps. It can stick; prefer bnp."""

from functools import partial

from simstudy.estimators import bnp

fit = partial(bnp.fit, label_swaps=False, chains=1)
