import contextlib
import itertools
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from bcnet.errors import BcnetError
from bcnet.logs import read_log
from tests.logs.support import FIELDS, NUMBERS, assert_holds, joined, read, spell
from tests.logs.test_data_txt import TIMED
from tests.logs.test_donkey import records, write_v1, write_v2


def logged(lowest, highest):
    """Numbers as the simulator writes them. Short ones make the ambiguous rows."""
    short = st.integers(lowest * 10, highest * 10).map(lambda tenths: tenths / 10)
    any_size = st.floats(lowest, highest, width=32)
    return (st.sampled_from([0, 1]) | short | any_size).map(lambda value: f"{value + 0.0:.7G}")


tables = st.lists(
    st.tuples(logged(-1, 1), logged(0, 1), logged(0, 1), logged(0, 31)), min_size=1, max_size=8
)
spellings = st.fixed_dictionaries(
    {
        "folder": st.sampled_from(["", "IMG/", "C:\\Zoë\\lap 1\\", "/a, b/", "/1,5,x/IMG/"]),
        "separator": st.sampled_from([",", ",", ", ", ";", "; ", "\t"]),
        "mark": st.sampled_from(".,"),
        "quote": st.sampled_from(["", "", '"']),
    }
)


@settings(max_examples=500)
@given(
    table=tables,
    spelling=spellings,
    order=st.none() | st.permutations(range(7)),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "cp1252"]),
)
def test_a_table_reads_back_or_is_ambiguous(table, spelling, order, end, encoding):
    lines = spell(table, order=order or range(7), **spelling)
    header = [spelling["separator"].join(FIELDS[column] for column in order)] if order else []
    may_be_ambiguous = spelling["separator"] == spelling["mark"] and not spelling["quote"]
    with tempfile.TemporaryDirectory() as folder:
        try:
            log = read(Path(folder), joined(header + lines, end).encode(encoding))
        except BcnetError as error:
            assert may_be_ambiguous and "ambiguous" in str(error)
            return
    assert all(may_be_ambiguous and "ambiguous" in damage.cause for damage in log.damage)
    skipped = [int(damage.place.rpartition(":")[2]) - 1 - len(header) for damage in log.damage]
    assert_holds(log, table, rows=[row for row in range(len(table)) if row not in skipped])


def test_every_short_row_with_decimal_commas_is_right_or_ambiguous(tmp_path):
    shares = ["0", "1", "0.1", "0.5", "0.01", "1E-05", "1.1E-05"]
    table = list(itertools.product(shares, shares, shares, ["0", "1", "1.1", "0.1", "5", "1.5"]))
    table += NUMBERS * len(table)
    log = read(tmp_path, spell(table, mark=","))
    assert all("ambiguous" in damage.cause for damage in log.damage)
    skipped = {int(damage.place.rpartition(":")[2]) - 1 for damage in log.damage}
    assert_holds(log, table, rows=[row for row in range(len(table)) if row not in skipped])


splinters = st.binary(max_size=6) | st.sampled_from(
    [bytes([byte]) for byte in b'",;\n\r\0/\\[{#- '] + [b".jpg", b"1e999", b"9" * 400, b"\xff\xfe"]
)
edits = st.lists(st.tuples(st.floats(0, 1), st.integers(0, 40), splinters), min_size=1, max_size=5)


def write_original(folder, kind):
    """The file to damage, and the log that it is part of."""
    if kind == "record_1.json":
        write_v1(folder, records(3))
    elif kind.endswith((".json", ".catalog")):
        write_v2(folder, records(), erased=[7])
    else:
        lines = {
            "data.txt": TIMED,
            "plain.csv": [",".join(FIELDS), *spell()],
            "commas.csv": spell(mark=",", folder="/a, b/"),
            "quoted.csv": spell(separator=";", quote='"'),
        }
        (folder / kind).write_text(joined(lines[kind]))
        return folder / kind, folder / kind
    return folder / kind, folder


KINDS = "plain.csv commas.csv quoted.csv data.txt manifest.json catalog_9.catalog record_1.json"


@settings(max_examples=500)
@given(kind=st.sampled_from(KINDS.split()), edits=edits)
def test_damaged_bytes_give_a_sound_table_or_a_clear_error(kind, edits):
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(BcnetError):
        file, path = write_original(Path(folder), kind)
        content = bytearray(file.read_bytes())
        for share, removed, inserted in edits:
            start = int(share * len(content))
            content[start : start + removed] = inserted
        file.write_bytes(content)
        log = read_log(path)
        assert len(log.rows) == len(log.names) > 0
        assert np.isfinite(log.rows["steering"]).all()
        assert all(log.names[:, 0])
        assert not any(set(name) & set("/\\\0") for name in log.names.flat)
