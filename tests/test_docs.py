"""The manual's examples, run in order in an empty folder.

A block after a line that ends in "`PATH`:" is saved as that file. Other sh and python blocks are run.
The lines of a text block must be in the output, but for their digits, which times and the type of CPU can change.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, needs_r

from simstudy import plots
from simstudy.cli.parser import _parser
from simstudy.plugins.finding import available
from simstudy.scoring.columns import BUILT_IN_MEASURES
from simstudy.store.columns import FIT_COLUMNS
from simstudy.study.settings import Settings, SlurmSettings
from simstudy.study.view import ViewSettings

DOCS = REPOSITORY / "docs"
BLOCK = re.compile(r"(?:`(\S+/\S+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def without_digits(text):
    """And without the spacing and the rules that depend on them."""
    return re.sub(r"\d[\d.,e+-]*|\.\.\.|[\s-]", "", text)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param("tutorial", marks=needs_r),
        "robustness",
        "reports",
        "provenance",
        "estimands",
        "measures",
        "scenarios",
        "estimators",
        "adaptive",
        "own-data",
        "janes-pepe",
        "cluster",
        "results",
        "methods",
        "reference",
        "architecture",
    ],
)
def test_the_examples_run(page, tmp_path):
    shell, python, shown = ["set -e"], [], []
    for path, language, code in BLOCK.findall((DOCS / f"{page}.md").read_text()):
        if path:
            shell.append(f"mkdir -p {Path(path).parent}; cat > {path} <<'END'\n{code}END")
        elif language in ("sh", "python"):
            (shell if language == "sh" else python).append(code)
        elif language == "text":
            shown += filter(None, map(without_digits, code.splitlines()))
    assert shown
    shell.append(f"python - <<'END'\n{''.join(python)}END")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-c", "\n".join(shell)], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    printed = without_digits(done.stdout + done.stderr)
    assert [line for line in shown if line not in printed] == []


def test_the_reference_names_every_command_flag_key_and_column():
    text = "".join(
        (DOCS / f"{page}.md").read_text() for page in ("reference", "results", "estimands", "measures", "reports")
    )
    commands = _parser()._subparsers._group_actions[0].choices
    flags = {flag for command in commands.values() for flag in command._option_string_actions} - {"-h"}
    names = [*commands, *flags, *Settings.model_fields, *SlurmSettings.model_fields, *FIT_COLUMNS.names]
    names += [*ViewSettings.model_fields, *plots.__all__]
    names += [*BUILT_IN_MEASURES, *available("estimand", DOCS)]
    assert [name for name in names if not re.search(rf"[`. ]{name}\b", text)] == []


def test_links_lead_somewhere():
    pages = [REPOSITORY / "README.md", *DOCS.glob("*.md")]
    links = [page.parent / target for page in pages for target in re.findall(r"\]\(([^)#:]+)[#)]", page.read_text())]
    assert links and [link for link in links if not link.exists()] == []
