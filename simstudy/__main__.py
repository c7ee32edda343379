import sys

from simstudy.cli.main import main

sys.exit(main())
