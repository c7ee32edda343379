import gc
import shutil
import textwrap
from pathlib import Path
from typing import NamedTuple

import pytest
from support import FIXTURES
from threadpoolctl import threadpool_limits

import simstudy
from simstudy.cli.main import main

threadpool_limits(1)
gc.set_threshold(100_000)  # as the command does


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def write(here):
    def write(name, text):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


@pytest.fixture
def cli(here, capfd):
    """Run a command in this process."""

    def cli(*words):
        capfd.readouterr()
        return Outcome(main([str(word) for word in words]), *capfd.readouterr())

    return cli


@pytest.fixture
def tiny(write):
    """The study `tiny`: 12 datasets, and two quick estimators."""
    write(
        "conf/tiny.yaml",
        """
        replicates: 3
        sizes: [30x20, 40x40]
        scenarios: [I, II]
        estimators:
          sp_normal: {resamples: 50}
          pooled: {draws: 50}
        """,
    )


@pytest.fixture(scope="session")
def swept(tmp_path_factory):
    """The results of a sweep over two parameters, three sizes and three estimators. Tests only read them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shutil.copytree(FIXTURES / "swept", folder := tmp_path_factory.mktemp("study") / "swept"))
        return simstudy.run("swept", out=folder / "results", jobs=1, report=False)


@pytest.fixture
def no_figures(monkeypatch):
    """For a test that writes a study's report, and looks only at its page or tables."""
    monkeypatch.setattr("simstudy.report.figure_list.kinds_of_figure", lambda view: [])
