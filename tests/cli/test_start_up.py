import subprocess
import sys

import pytest
from support import FIXTURES, assert_refused

SCRIPT = """
import atexit, sys
atexit.register(lambda: print(*sorted({name.partition(".")[0] for name in sys.modules})))
from simstudy.cli.main import main
main()
"""


@pytest.mark.parametrize(
    "words, unwanted",
    [
        (["--help"], {"numpy", "pandas", "pydantic", "hydra"}),
        (["status", FIXTURES / "format_1"], {"scipy", "numba", "matplotlib", "hydra", "joblib"}),
    ],
)
def test_quick_commands_do_not_load_slow_libraries(words, unwanted):
    *printed, loaded = subprocess.check_output([sys.executable, "-c", SCRIPT, *words], text=True).splitlines()
    assert printed and "simstudy" in loaded.split() and not unwanted & set(loaded.split())


def test_init_says_what_to_do_next_and_overwrites_nothing(cli, write):
    assert cli("init", "my study").out.endswith("Next: cd 'my study' && simstudy run mine\n")
    edited = write("my study/conf/mine.yaml", "mine")
    assert_refused(cli("init", "my study"), "exists already")
    assert edited.read_text() == "mine"
