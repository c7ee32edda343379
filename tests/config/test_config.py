import pytest
from support import assert_refused

from simstudy.config.study import load_study
from simstudy.overrides import parse_overrides
from simstudy.plugins.finding import available


@pytest.mark.parametrize(
    "words, cause",
    [
        (["mine.yml"], "there is no file"),
        (["papr"], "unknown study 'papr'; did you mean 'paper'?"),
        (["quick", "replicate=3"], "unknown key 'replicate'; did you mean 'replicates'?"),
        (["quick", "+replicate=3"], "unknown key 'replicate'"),
        (["quick", "cluster.partiton=a"], "did you mean 'partition'?"),
        (["quick", "replicates=-3"], "replicates cannot be -3"),
        (["quick", "replicates=2.5"], "replicates cannot be 2.5"),
        (["quick", "replicates=true"], "replicates cannot be True"),
        (["quick", "replicates=1000000"], "the limit is"),
        (["quick", "cluster.time=5400"], "in quotes"),
        (["quick", "level=95"], "level cannot be 95"),
        (["quick", "sizes=[200]"], "HEALTHYxDISEASED"),
        (["quick", "sizes=[200x0]"], "'200x0'"),
        (["quick", "scenarios=[VIIII]"], "unknown scenario 'VIIII'; did you mean 'VIII'?"),
        (["quick", "scenarios=[]"], "no scenarios"),
        (["quick", "scenarios=I,II"], "in brackets"),
        (["quick", "scenarios=[é]"], "quotes"),
        (["quick", "scenarios.I.effect=2"], "unknown option of I"),
        (["quick", "estimators=[kernal]"], "did you mean 'kernel'?"),
        (["quick", "estimators.bnpp.knots=0"], "did you mean 'bnp'?"),
        (["quick", "+estimators.bnp.knot=0"], "did you mean 'knots'?"),
        (["quick", "estimators.bnp.knots=-1"], "option knots of bnp cannot be -1"),
        (["quick", "estimators.bsp.draws=many"], "option draws of bsp cannot be 'many'"),
        (["quick", "versus=nobody"], "versus"),
        (["quick", "--shard", "4/4"], "--shard cannot be"),
        (["quick", "--jobs", "0"], "--jobs cannot be"),
        (["quick", "--fast"], "unrecognized"),
    ],
)
def test_bad_input_gets_one_line_before_any_write(cli, here, words, cause):
    assert_refused(cli("run", *words), cause)
    assert not list(here.iterdir())


def test_a_broken_config_file_is_named_with_its_line(cli, write):
    write("conf/mine.yaml", "sizes: [20x20]\nscenarios: [I\nestimators: [bnp]")
    assert_refused(cli("run", "mine"), "mine.yaml, line 3")


def test_choosing_estimators_keeps_their_options_and_one_can_appear_twice(here):
    words = ["estimators.flat.knots=0", "estimators.flat.method=bnp", "estimators=[bnp,kernel]", "scenarios=VII"]
    study = load_study("paper", parse_overrides(words), here)
    assert list(study.scenarios) == ["VII"] and study.versus is None
    found = {label: (entry.name, entry.options) for label, entry in study.estimators.items()}
    assert found == {"bnp": ("bnp", {"chains": 1}), "kernel": ("kernel", {}), "flat": ("bnp", {"knots": 0})}


def test_a_users_config_extends_a_built_in_and_sweeps_parameters(cli, write, here):
    cli("init", ".")
    write(
        "conf/more.yaml",
        """
        defaults: [paper, _self_]
        scenarios: [I, heavy: {effect: [0.5, 2]}]
        estimators: {knn: {k: "${replicates}"}}
        cluster: {setup: ["export PATH=${HOME}/bin:$PATH"]}
        """,
    )
    study = load_study("more", [], here)
    assert (study.name, list(study.scenarios)) == ("more", ["I", "heavy(effect=0.5)", "heavy(effect=2)"])
    assert len(study.estimators) == 8 and study.estimators["knn"].options == {"k": 100}
    assert study.cluster.setup == ["export PATH=${HOME}/bin:$PATH"]


def test_every_built_in_study_loads(here):
    studies = {name: load_study(name, [], here) for name in available("study", here) if name != "versus_rocnreg"}
    assert dict(studies["quick"].estimators) == {
        **studies["paper"].estimators,
        "adaptive": studies["hard"].estimators["adaptive"],
    }
    assert len(studies["paper"].estimators) == 7 and len(studies["hard"].scenarios) == 20
    assert list(studies["quick"].scenarios) == list(studies["paper"].scenarios)
    assert (len(studies["paper"].scenarios), len(studies["paper"].sizes), studies["paper"].replicates) == (10, 4, 100)
