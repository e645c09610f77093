import concurrent.futures
import contextlib
import itertools
import json
import os
import subprocess
import sys

import pytest

from bcnet import storage
from bcnet.errors import BcnetError
from tests.support import environment


@pytest.fixture(params=["local", "remote"])
def folder(request, tmp_path):
    return str(tmp_path) if request.param == "local" else f"ram://{tmp_path.name}"


def parse(content):
    try:
        return json.loads(content)
    except ValueError:
        raise BcnetError("torn") from None


def write(path, value):
    storage.write_whole(path, json.dumps(value).encode())


def test_a_file_is_replaced_and_nothing_else_is_left(folder):
    path = f"{folder}/new folder/file"
    with storage.claim(path):
        with pytest.raises(FileNotFoundError):
            storage.read_whole(path, parse)
        write(path, "the longer, first one")
        write(path, "second")
    assert storage.read_whole(path, parse) == "second"
    assert storage.list_folder(f"{folder}/new folder") == ["file"]
    storage.remove(path)
    assert not storage.exists(path)


def test_a_link_and_its_files_mode_are_kept(tmp_path):
    (tmp_path / "file").touch(0o600)
    (tmp_path / "link").symlink_to("file")
    storage.write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "file").read_bytes() == b"new"
    assert (tmp_path / "file").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_into(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        storage.write_whole(tmp_path / "pipe", b"through")
        assert reader.read() == b"through"


@pytest.mark.parametrize("signal", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])
def test_a_write_that_stops_halfway_leaves_the_old_file(tmp_path, signal):
    write(tmp_path / "file", "old")
    script = f"""
import resource, signal
from bcnet import storage
signal.signal(signal.SIGXFSZ, signal.{signal})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
storage.write_whole("file", bytes(200))"""
    command = [sys.executable, "-c", script]
    assert subprocess.run(command, cwd=tmp_path, env=environment(), capture_output=True).returncode
    assert storage.read_whole(tmp_path / "file", parse) == "old"
    assert len(os.listdir(tmp_path)) == (2 if signal == "SIG_DFL" else 1)
    storage.remove(tmp_path / "file")
    assert os.listdir(tmp_path) == []


def write_torn(path, value, tear):
    """Write, but stop halfway through the `tear`-th file."""
    open_file, writes = storage.open_file, itertools.count()

    @contextlib.contextmanager
    def tearing(name, mode="rb"):
        with open_file(name, mode) as file:
            yield file
        if mode == "wb" and next(writes) == tear:
            content = storage.read_bytes(name)
            with open_file(name, mode) as file:
                file.write(content[: len(content) // 2])
            raise ConnectionError

    with pytest.MonkeyPatch.context() as patch, contextlib.suppress(ConnectionError):
        patch.setattr(storage, "open_file", tearing)
        write(path, value)


@pytest.mark.parametrize("tears", [*itertools.product(range(2), range(3))], ids=str)
def test_torn_remote_writes_in_a_row_leave_a_whole_copy(tmp_path, tears):
    path = f"ram://{tmp_path.name}/file"
    write(path, held := "old")
    for value, tear in zip(("newer", "the newest"), tears, strict=True):
        write_torn(path, value, tear)
        before, held = held, storage.read_whole(path, parse)
        assert held in (before, value)


def test_a_torn_first_remote_write_leaves_no_file(tmp_path):
    write_torn(path := f"ram://{tmp_path.name}/file", "first", 0)
    with pytest.raises(FileNotFoundError):
        storage.read_whole(path, parse)


def test_an_unknown_scheme_is_one_line():
    with pytest.raises(BcnetError, match=r"^nosuch://a/b: cannot be written: .*not implemented.*$"):
        storage.claim("nosuch://a/b").__enter__()


@pytest.mark.parametrize(
    ("name", "cause"),
    [(".", "is a folder"), ("file/x", "its folder is a file"), ("held", "another run")],
)
def test_a_claim_says_why_it_fails(tmp_path, name, cause):
    (tmp_path / "file").touch()
    with storage.claim(tmp_path / "held"):
        for _ in range(2):  # the first failure must not free the holder's claim
            with pytest.raises(BcnetError, match=cause):
                storage.claim(tmp_path / name).__enter__()


def test_waiting_claims_take_turns(tmp_path):
    def count(_):
        with storage.claim(tmp_path / "count", wait=True):
            write(tmp_path / "count", storage.read_whole(tmp_path / "count", parse) + 1)

    write(tmp_path / "count", 0)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(200)))
    assert storage.read_whole(tmp_path / "count", parse) == 200
