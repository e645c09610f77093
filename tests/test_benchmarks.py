import json
import subprocess
import sys

from PIL import Image

from benchmarks.harness import Table
from tests.support import environment, write_recording


def test_a_ratio_is_taken_round_by_round_and_in_the_right_direction():
    def table(measure):
        runs = {"ours": [2.0, 3.0, 4.0], "theirs": [1.0, 1.0, 8.0]}
        return Table("", measure, {k: [{measure: x} for x in xs] for k, xs in runs.items()})

    assert table("images/s").markdown().endswith("| 2.00× (0.50–3.00) |")
    assert table("seconds").markdown().endswith("| 0.50× (0.33–2.00) |")


def test_the_benchmarks_print_tables_and_write_json_and_a_chart(tmp_path):
    write_recording(tmp_path / "lap", 20)
    flags = ["-i", "lap", "--only", "conversion", "end-to-end", "--repeats=1", "--epochs=1"]
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['torch'] = None")
    env = environment()
    env["PYTHONPATH"] += f":{tmp_path}"  # compiling PyTorch's step takes too long for a test
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks", *flags], cwd=tmp_path, env=env, text=True
    )
    assert "| generator baseline |" in printed
    _, fits = json.loads((tmp_path / "benchmark-results.json").read_text())["tables"]
    assert len(fits["runs"]) == 4
    assert all(run["images/s"] > 0 and run["peak MB"] > 100 for (run,) in fits["runs"].values())
    assert Image.open(tmp_path / "benchmark-results.png").width > 500
