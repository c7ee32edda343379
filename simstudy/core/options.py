"""The ranges of the built-ins' options."""

from typing import Annotated

from pydantic import Field

Sweeps = Annotated[int, Field(ge=0, le=10**6)]
Resamples = Annotated[int, Field(ge=0, le=10**6)]  # 0 gives no intervals
Draws = Annotated[int, Field(ge=2, le=10**6)]
Chains = Annotated[int, Field(ge=1, le=64)]
Components = Annotated[int, Field(ge=1, le=200)]
Knots = Annotated[int, Field(ge=0, le=50)]
Positive = Annotated[float, Field(ge=1e-6, le=1e6)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Bandwidth = Annotated[float, Field(gt=0)]  # in the covariate's units; it may be infinite
Cutoff = Annotated[float, Field(allow_inf_nan=False)]  # on the marker's own scale
