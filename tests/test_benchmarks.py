import json
from xml.etree import ElementTree

import pytest

from benchmarks import report
from benchmarks.__main__ import main
from benchmarks.contenders import WAKEFUL
from benchmarks.plan import FIGURES, Sizes
from benchmarks.scale.__main__ import main as wide
from benchmarks.stage import Invalid, Probe, Stage

pytestmark = pytest.mark.slow

TINY = (
    "--peers none --rounds 1 --history 2 --long-history 3 --sessions 3 --session-steps 1 --fan-out 2 --chunks 20"
    " --samples 1 --seconds 0.001 --workers 2 --model-calls 1 --model-seconds 0.01"
)


def run(tmp_path, *arguments):
    main([*TINY.split(), "--json", str(tmp_path / "figures.json"), *arguments])
    results = json.loads((tmp_path / "figures.json").read_text())["results"]
    assert all(result["contenders"]["wakeful"]["median"] > 0 for result in results)
    return [result["name"] for result in results]


def test_the_local_rows_give_their_figures_a_table_and_a_chart(tmp_path, capsys):
    names = run(tmp_path, "--rows", "library,http", "--chart", str(tmp_path / "chart.svg"))
    assert names == [figure.name for figure in FIGURES if not figure.name.startswith("cluster")]
    assert "Fan-out to 2 children" in capsys.readouterr().out
    assert "Fan-out to 2 children" in ElementTree.parse(tmp_path / "chart.svg").getroot().itertext()


def test_the_cluster_rows_give_their_figures(tmp_path, postgres):
    names = run(tmp_path, "--rows", "cluster", "--postgres", postgres.emptied())
    assert names == [figure.name for figure in FIGURES if figure.name.startswith("cluster")]


def test_a_wide_row_prints_its_table(capsys):
    wide(["features", "--jobs", "chunks"])
    assert "| Chunks of an answer | 2,000 → 20,000 | " in capsys.readouterr().out


def test_work_that_was_not_done_is_refused():
    with Stage() as stage:
        assert len(Probe(stage, WAKEFUL).do("fan", 2).calls) == 4
        with pytest.raises(Invalid, match=r"missing \{\('steps', 0\): 1\}"):
            stage.calls("steps", 0)


def test_a_ratio_is_against_the_best_peer_in_the_direction_of_its_row():
    taken = {"wakeful": [1, 2, 9], "floor": [0.5], "agno": [4], "autogen": [8]}
    step, throughput = report.results({"step": taken, "throughput": taken}, ["step", "throughput"], Sizes())
    assert (step.best_peer, step.ratio) == ("agno", 2)
    assert (throughput.best_peer, throughput.ratio) == ("autogen", 0.25)
