"""Oversized logs, given to a real process that has little memory and little time."""

import sys

import pytest

from bcnet import limits
from tests.logs.support import joined, spell
from tests.logs.test_donkey import records, write_v1, write_v2
from tests.support import assert_refused, bcnet, write_recording

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")


def inspect(path, megabytes=600):
    import resource

    def cap_memory():
        resource.setrlimit(resource.RLIMIT_AS, (megabytes * 2**20,) * 2)

    one_thread = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
    return bcnet("inspect", "--quiet", path, env=one_thread, timeout=60, preexec_fn=cap_memory)


def grow_to_8_gigabytes(path):
    with open(path, "ab") as file:
        file.truncate(8 * 2**30)  # sparse: it takes no room


@pytest.mark.parametrize("name", ["driving_log.csv", "data.txt"])
def test_a_huge_file_with_no_line_end(tmp_path, name):
    (tmp_path / name).write_text(joined(spell()))
    grow_to_8_gigabytes(tmp_path / name)
    assert_refused(inspect(tmp_path), f"{name}:7", f"{limits.LINE_CHARACTERS:,}")


@pytest.mark.parametrize("name", ["manifest.json", "catalog_9.catalog", "record_1.json"])
def test_a_huge_file_in_a_tub(tmp_path, name):
    (write_v1 if name.startswith("record") else write_v2)(tmp_path, records())
    grow_to_8_gigabytes(tmp_path / name)
    assert_refused(inspect(tmp_path), name, "limit")


def test_too_many_rows(tmp_path):
    (tmp_path / "driving_log.csv").write_text("a.jpg,0,1,0,9\n" * (limits.LOG_ROWS + 2))
    assert_refused(inspect(tmp_path), "driving_log.csv", f"{limits.LOG_ROWS:,}")


def test_long_lines_of_commas_do_not_hang(tmp_path):
    line = "a.jpg,b.jpg," + "x,0," * 4000
    (tmp_path / "driving_log.csv").write_text(joined(spell() + [line] * 100))
    assert_refused(inspect(tmp_path), "100 of 106 rows are damaged")


def test_strange_titles_do_not_hang(tmp_path):
    titles = ["speed" + "(" * 16_000] * 10 + ["speed," + "filename" * 100 + "x"]
    (tmp_path / "driving_log.csv").write_text(joined(titles + spell()))
    assert_refused(inspect(tmp_path), "no image found")


def test_a_million_rows_are_read(tmp_path):
    log = write_recording(tmp_path, rows=10) / "driving_log.csv"
    log.write_text(log.read_text() * 100_000)
    result = inspect(log, megabytes=2000)
    assert "999,990 frames" in result.stdout, result.stderr
