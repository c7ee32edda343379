"""What a stored fit says of simstudy's own code. Raise a number when results change, and only then.

A built-in estimator or estimand has a `version` of its own in its file, which is 1 if it states none. The golden tests
fail when numbers change while none of these does.
"""

FRAMEWORK = 1  # seeds, curves, intervals, resampling and building blocks: raising it makes every fit stale
TRUTH = 1  # raising it derives the truths again, and refits nothing
