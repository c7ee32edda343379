import sys

from simstudy.cli.main import program

sys.exit(program())
