"""Times simstudy, and ROCnReg beside it if R has it installed. Run it on an idle machine.

python benchmarks/run.py [PART ...] [--endosyn FILE] [--paper DIR]

The parts are peer, wide, r, analyses, commands, store, accuracy, log_score and bins.
"""

import argparse
import os
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")

import accuracy
import commands
import features
import fits
from tabulate import tabulate

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", default=["peer"], help="default: peer")
parser.add_argument("--endosyn", type=Path, help="ROCnReg's endosyn data as CSV; else a simulated stand-in of its size")
parser.add_argument("--paper", type=Path, help="a finished paper study, to time status and report on")
arguments = parser.parse_args()
parts = {
    "peer": lambda: fits.against_peer(arguments.endosyn),
    "wide": fits.wide,
    "r": fits.in_r,
    "analyses": features.analyses,
    "commands": lambda: commands.everyday(arguments.paper),
    "store": commands.large_store,
    "accuracy": lambda: accuracy.against_bnp(Path("results/accuracy")),
    "bins": accuracy.kernel_in_bins,
    "log_score": lambda: accuracy.log_scores(arguments.endosyn),
}
if unknown := set(arguments.parts) - set(parts):
    parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
for part in arguments.parts:
    print(tabulate(parts[part](), "keys", "pipe", disable_numparse=True), end="\n\n", flush=True)
