import json

import golden
import pytest

RECORDED = json.loads(golden.PATH.read_text())


def assert_as_recorded(name, case):
    found, (version, recorded) = golden.numbers(case), RECORDED[name].values()
    assert golden.version_of(name) == version, "a version was raised: run python tests/golden.py"
    assert {path: found.get(path) for path in recorded} == pytest.approx(recorded, rel=1e-6, abs=1e-9), (
        f"the numbers of {name} have changed: if that is meant, raise its version (see simstudy/versions.py)"
    )


def test_a_study_gives_the_recorded_numbers(tmp_path):
    for label, case in golden.studied(tmp_path).items():
        assert_as_recorded(label, case)


@pytest.mark.parametrize("name", golden.ANALYSES)
def test_an_analysis_gives_the_recorded_numbers(name):
    assert_as_recorded(name, golden.analysed(name))


def test_estimands_and_truths_give_the_recorded_numbers():
    for name, case in (golden.estimands() | golden.truths()).items():
        assert_as_recorded(name, case)


def test_every_built_in_estimator_has_recorded_numbers():
    assert golden.built_in_files("estimator").keys() - RECORDED.keys() == {"rocnreg"}
