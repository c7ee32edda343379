"""Our own: body mass index by age and sex, as a marker of cardiovascular risk."""

import numpy as np
from scipy.stats import beta, lognorm

from simstudy import Factor, Scenario


def typical_bmi(age: np.ndarray, sex: np.ndarray) -> np.ndarray:
    return np.where(sex == "Men", 27.5 - 4 * np.exp(-(age - 18) / 12), 22 + 7 / (1 + np.exp(-(age - 48) / 8)))


def excess(age: np.ndarray, sex: np.ndarray) -> np.ndarray:
    return np.where(sex == "Men", 1.1, 1.04 + 0.25 * np.exp(-(age - 18) / 25))


scenario = Scenario(
    title="Endocrine-like (ours)",
    covariates={"age": beta(1.2, 2.2, 18, 67), "sex": Factor({"Men": 0.42, "Women": 0.58})},
    diseased_covariates={"age": beta(2.2, 1.9, 18, 67), "sex": Factor({"Men": 0.6, "Women": 0.4})},
    by="sex",
    healthy=lambda age, sex: lognorm(0.3, typical_bmi(age, sex) - 13, 13),
    diseased=lambda age, sex: lognorm(0.3, typical_bmi(age, sex) * excess(age, sex) - 14, 14),
)
