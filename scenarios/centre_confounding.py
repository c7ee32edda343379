"""The centre with more of the diseased has higher markers, which inflates the pooled ROC.

The centre proportions are those of Janes and Pepe (2007), Figure 1; the marker distributions are ours.
"""

from scipy.stats import norm

from simstudy import Factor, Scenario

scenario = Scenario(
    title="Confounding by centre",
    covariates={"centre": Factor({0: 0.9, 1: 0.1})},
    diseased_covariates={"centre": Factor({0: 0.5, 1: 0.5})},
    healthy=lambda centre: norm(2.5 * centre, 1),
    diseased=lambda centre: norm(1.2 + 2.5 * centre, 1),
)
