"""Files on local disk or behind `tf.io.gfile`, written so that a kill leaves the old one whole.

Local paths never import TensorFlow.
"""

import contextlib
import errno
import os
import re
import shutil
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

import filelock

from bcnet.errors import BcnetError

PathLike = str | os.PathLike[str]
T = TypeVar("T")


def is_remote(path: PathLike) -> bool:
    return re.match(r"\w{2,}://", os.fspath(path)) is not None


@contextlib.contextmanager
def _gfile(path: PathLike) -> Iterator[Any]:
    """`tf.io.gfile`, raising what the local file system would."""
    import tensorflow as tf

    try:
        yield tf.io.gfile
    except tf.errors.OpError as error:
        code = errno.ENOENT if isinstance(error, tf.errors.NotFoundError) else errno.EIO
        raise OSError(code, " ".join(error.message.split()), os.fspath(path)) from None


def exists(path: PathLike) -> bool:
    if not is_remote(path):
        return os.path.exists(path)
    with _gfile(path) as gfile:
        return bool(gfile.exists(path))


def size(path: PathLike) -> int:
    if not is_remote(path):
        return os.path.getsize(path)
    with _gfile(path) as gfile:
        return int(gfile.stat(path).length)


def list_folder(path: PathLike) -> list[str]:
    """The names in a folder, sorted. Anything but a folder holds none."""
    if not is_remote(path):
        return sorted(os.listdir(path)) if os.path.isdir(path) else []
    with _gfile(path) as gfile:
        return sorted(name.strip("/") for name in gfile.listdir(path)) if gfile.isdir(path) else []


def make_folder(path: PathLike) -> None:
    if not is_remote(path):
        return os.makedirs(path, exist_ok=True)
    with _gfile(path) as gfile:
        gfile.makedirs(path)


def remove(path: PathLike) -> None:
    """Remove a file, and what an interrupted write of it left."""
    for name in (_draft(path), os.fspath(path)):
        with contextlib.suppress(FileNotFoundError):
            if is_remote(name):
                with _gfile(name) as gfile:
                    gfile.remove(name)
            else:
                os.remove(name)


@contextlib.contextmanager
def open_file(path: PathLike, mode: str = "rb") -> Iterator[IO[bytes]]:
    """Open in place. An error names the file, which a failed `write` alone would not."""
    if is_remote(path):
        with _gfile(path) as gfile, gfile.GFile(path, mode) as file:
            yield file
        return
    try:
        with open(path, mode) as file:
            yield file
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise


def read_bytes(path: PathLike) -> bytes:
    with open_file(path) as file:
        return file.read()


def write_whole(path: PathLike, content: bytes) -> None:
    """Replace a file so that the old or the new content survives a kill or a full disk."""
    if is_remote(path):
        _replace_remote(path, content)
    elif os.path.exists(path) and not os.path.isfile(path):
        _write(path, content)  # a pipe or a device, which a rename would destroy
    else:
        _replace_local(path, content)


def _write(path: PathLike, content: bytes) -> None:
    with open_file(path, "wb") as file:
        file.write(content)


def _replace_local(path: PathLike, content: bytes) -> None:
    draft = _draft(path)
    try:
        with open(draft, "wb") as file:
            with contextlib.suppress(OSError):  # there may be no old file, or no modes
                shutil.copymode(path, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, os.path.realpath(path))
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _replace_remote(path: PathLike, content: bytes) -> None:
    """A rename may be a copy here. While the file is torn, `read_whole` finds the draft."""
    draft = _draft(path)
    if exists(draft) and exists(path):
        # After a torn write the draft is the only whole copy, so that write is finished first.
        earlier = read_bytes(draft)
        if earlier.startswith(read_bytes(path)):
            _write(path, earlier)
    _write(draft, content)
    _write(path, content)
    remove(draft)


def read_whole(path: PathLike, parse: Callable[[bytes], T]) -> T:
    """Read what `write_whole` wrote. `parse` raises `BcnetError` for a torn file."""
    try:
        return parse(read_bytes(path))
    except (BcnetError, FileNotFoundError):
        if is_remote(path):
            with contextlib.suppress(BcnetError, FileNotFoundError):
                return parse(read_bytes(_draft(path)))
        raise


def _draft(path: PathLike) -> str:
    return _hidden_sibling(path, "partial")


def _hidden_sibling(path: PathLike, suffix: str) -> str:
    folder, name = os.path.split(path if is_remote(path) else os.path.realpath(path))
    return os.path.join(folder, f".{name}.{suffix}")


@contextlib.contextmanager
def claim(path: PathLike, *, wait: bool = False) -> Iterator[None]:
    """Check that the file `path` can be written, and keep other runs from it meanwhile.

    Its folder is made if need be. Remote stores have no locks, so only the check applies.
    """
    lock_path = _hidden_sibling(path, "lock")
    lock = filelock.FileLock(lock_path, timeout=-1 if wait else 0)
    try:
        make_folder(os.path.dirname(lock_path))
        if is_remote(path):
            write_whole(lock_path, b"\n")
        elif os.path.isdir(path):
            raise BcnetError(f"{path}: is a folder, but a file is to be written there")
        elif os.path.exists(path) and not os.access(path, os.W_OK):
            raise BcnetError(f"{path}: cannot be written: it is read-only")
        else:
            lock.acquire()
    except filelock.Timeout:
        raise BcnetError(f"{path}: another run is writing it") from None
    except OSError as error:
        cause = "its folder is a file" if error.errno == errno.EEXIST else error.strerror
        raise BcnetError(f"{path}: cannot be written: {cause}") from None
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            remove(lock_path)
        lock.release()
