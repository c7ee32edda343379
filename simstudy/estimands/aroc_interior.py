"""The adjusted ROC curve without its ends, which are easily covered."""

from simstudy.estimands.aroc import estimand as estimand

title = "AROC without its ends"
scored = slice(1, -1)
