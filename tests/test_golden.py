import json

import golden
import pytest

RECORDED = json.loads(golden.PATH.read_text())


def assert_as_recorded(name, case):
    found = golden.numbers(case)
    assert {path: found.get(path) for path in RECORDED[name]} == pytest.approx(RECORDED[name], rel=1e-6, abs=1e-9)


def test_a_study_gives_the_recorded_numbers(tmp_path):
    for label, case in golden.studied(tmp_path).items():
        assert_as_recorded(label, case)


@pytest.mark.parametrize("name", golden.ANALYSES)
def test_an_analysis_gives_the_recorded_numbers(name):
    assert_as_recorded(name, golden.analysed(name))
