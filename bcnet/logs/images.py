"""Reading a recording's images, and telling sound ones from broken ones."""

import collections
import os
from collections.abc import Sequence

import numpy as np
import simplejpeg
import xxhash

from bcnet import limits
from bcnet.errors import BcnetError
from bcnet.logs.table import Damage, Log, refuse_if_too_damaged
from bcnet.rig import CENTER

_SIZE_SAMPLE = 25
_MISSING = "the image is missing"


class _BrokenImage(Exception):
    """Its message is the cause."""


class ImageChecker:
    """Reads a log's images from any thread, remembering each one's digest or fault."""

    def __init__(self, log: Log) -> None:
        self._log, self._whole = log, log.whole or log
        self._folder = os.path.join(log.image_folder, "")
        self._digests: dict[str, int] = {}
        self._faults: dict[str, str] = {}
        self.frame_size = self._usual_size()

    def read(self, name: str) -> bytes | None:
        """The file's bytes, if they decode to a whole frame of the recording's size."""
        try:
            jpeg = _read(self._folder + name)
            size = _size(jpeg)
            if size != self.frame_size:
                raise _BrokenImage(
                    f"the image is {describe_size(size)}, not {describe_size(self.frame_size)}"
                )
            _decode_roughly(jpeg)
        except _BrokenImage as fault:
            self._faults[name] = str(fault)
            return None
        self._digests[name] = xxhash.xxh3_64_intdigest(jpeg) or 1
        return jpeg

    def digests(self) -> np.ndarray:
        """A digest per row and camera; 0 where no sound image was read."""
        names = self._log.names
        known = self._digests.get
        flat = np.fromiter((known(name, 0) for name in names.flat), np.uint64, names.size)
        return flat.reshape(names.shape)

    def damage(self) -> list[Damage]:
        """The log's own damage and its images'. Refuses a recording that has too much."""
        damage = list(self._log.damage)
        usable_rows = len(self._whole.names)
        for center, *sides in self._log.names if self._faults else ():
            if center in self._faults:
                damage.append(Damage(self._folder + center, self._faults[center]))
                usable_rows -= 1
                continue
            for side in filter(self._faults.__contains__, sides):
                damage.append(Damage(self._folder + side, self._faults[side], whole_row=False))
        refuse_if_too_damaged(self._log.path, damage, usable_rows)
        return damage

    def _usual_size(self) -> tuple[int, int]:
        names = self._whole.names[:, CENTER]
        sizes: collections.Counter[tuple[int, int]] = collections.Counter()
        causes = []
        # At random, as damage can be periodic.
        for name in names[np.sort(np.random.RandomState(0).permutation(len(names))[:_SIZE_SAMPLE])]:
            try:
                sizes[_size(_read(self._folder + name))] += 1
            except _BrokenImage as fault:
                causes.append(str(fault))
        if sizes:
            return sizes.most_common(1)[0][0]
        verdict = "no image found" if set(causes) == {_MISSING} else "no usable image"
        raise BcnetError(f"{self._log.path}: {verdict}: {self._folder}{name}: {causes[-1]}")


def describe_size(size: Sequence[int]) -> str:
    return f"{size[1]}x{size[0]}"


def _read(path: str) -> bytes:
    try:
        length = os.stat(path).st_size
        if not length:
            raise _BrokenImage("the image is empty")
        if length > limits.IMAGE_BYTES:
            raise _BrokenImage(f"the image is over the limit of {limits.IMAGE_BYTES >> 20} MiB")
        with open(path, "rb", buffering=0) as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise _BrokenImage(_MISSING) from None
    except OSError as error:
        raise _BrokenImage(f"the image cannot be read: {error.strerror}") from None


def _size(jpeg: bytes) -> tuple[int, int]:
    try:
        height, width, colours, _ = simplejpeg.decode_jpeg_header(jpeg, strict=False)
    except (ValueError, KeyError):
        raise _BrokenImage("the image is not a JPEG, or is truncated") from None
    if max(height, width) > limits.IMAGE_SIDE_PIXELS:
        raise _BrokenImage(
            f"the image is {width}x{height}, over the limit of {limits.IMAGE_SIDE_PIXELS} a side"
        )
    if colours in ("CMYK", "YCCK"):
        raise _BrokenImage("the image is CMYK, not RGB")
    return height, width


def _decode_roughly(jpeg: bytes) -> None:
    """Decode in grey at an eighth of the size, which still reads every coefficient."""
    try:
        simplejpeg.decode_jpeg(jpeg, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as error:
        # Webcams pad their frames before the end marker; every decoder reads those.
        if "extraneous bytes before marker 0xd9" not in str(error):
            raise _BrokenImage(f"the image is truncated or corrupt ({error})") from None
