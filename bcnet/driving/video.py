"""An mp4 of a drive with the steering drawn on it, encoded on a thread of its own."""

import contextlib
import fractions
import math
import os
import queue
import threading
from collections.abc import Callable, Iterator

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bcnet import storage
from bcnet.errors import BcnetError

Overlay = Callable[[np.ndarray], np.ndarray]

_MOST_FRAMES_WAITING = 256
_TICKS_PER_SECOND = 1000
_LONGEST_PAUSE_SECONDS = 0.5
# Each half second is a whole fragment on disk, so even a killed process leaves a playable file.
_MP4_OPTIONS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
_H264_OPTIONS = {"preset": "veryfast", "tune": "zerolatency", "g": "50", "threads": "1"}
_NEEDLE_DEGREES = 60  # at full lock
_NEEDLE_COLOUR = (0, 255, 0)


class Video:
    """Made by `open_video`. The file is replaced at the first frame."""

    def __init__(
        self, path: storage.PathLike, frame_size: tuple[int, int], overlay: Overlay | None
    ) -> None:
        self._path, self._overlay = path, overlay
        self._container = av.open(os.path.abspath(path), "w", "mp4", options=_MP4_OPTIONS)
        self._stream = self._container.add_stream("libx264", rate=30, options=_H264_OPTIONS)
        codec = self._stream.codec_context
        codec.height, codec.width = frame_size
        codec.time_base = fractions.Fraction(1, _TICKS_PER_SECOND)
        self._font = ImageFont.load_default(12)
        self._waiting: queue.Queue[tuple[np.ndarray, float, float] | None] = queue.Queue(
            _MOST_FRAMES_WAITING
        )
        self._failure: Exception | None = None
        self._written = self._dropped = 0
        self._thread = threading.Thread(target=self._encode, daemon=True)
        self._thread.start()

    def add(self, frame: np.ndarray, steering: float, seconds: float) -> None:
        """Add a frame at a time on any clock, waiting for the encoder if it is behind."""
        self._raise_failure()
        self._waiting.put((frame, steering, seconds))

    def offer(self, frame: np.ndarray, steering: float, seconds: float) -> None:
        """Like `add`, but never wait or fail: the car matters more than its video."""
        try:
            self._waiting.put_nowait((frame, steering, seconds))
        except queue.Full:
            self._dropped += 1

    def describe(self) -> str:
        if not self._written:
            return f"No frame arrived, so {self._path} was not written."
        dropped = f", and dropped {self._dropped:,} to keep up" if self._dropped else ""
        return f"Wrote {self._written:,} frames to {self._path}{dropped}."

    def close(self) -> None:
        self._waiting.put(None)
        self._thread.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failure:
            cause = getattr(self._failure, "strerror", None) or self._failure
            raise BcnetError(f"{self._path}: the video could not be written: {cause}")

    def _encode(self) -> None:
        frames = iter(self._waiting.get, None)
        try:
            with self._container:
                ticks, earlier = 0, None
                for frame, steering, seconds in frames:
                    if earlier is not None:
                        pause = min(seconds - earlier, _LONGEST_PAUSE_SECONDS)
                        ticks += max(1, round(pause * _TICKS_PER_SECOND))
                    earlier = seconds
                    drawn = av.VideoFrame.from_ndarray(self._draw(frame, steering), "rgb24")
                    drawn.pts = ticks
                    self._container.mux(self._stream.encode(drawn))
                    self._written += 1
                if self._written:
                    self._container.mux(self._stream.encode())
        except Exception as error:  # raised again on the caller's thread
            self._failure = error
            for _ in frames:  # so that nobody waits on a full queue
                pass

    def _draw(self, frame: np.ndarray, steering: float) -> np.ndarray:
        image = Image.fromarray(self._overlay(frame) if self._overlay else frame)
        draw = ImageDraw.Draw(image)
        x, y, length = image.width / 2, image.height - 1, image.height * 0.4
        angle = math.radians(_NEEDLE_DEGREES * min(max(steering, -1), 1))
        draw.line((x, y, x, y - length), "white")
        tip = x + length * math.sin(angle), y - length * math.cos(angle)
        draw.line(((x, y), tip), _NEEDLE_COLOUR, width=3)
        draw.rectangle((0, 0, 42, 15), "black")
        draw.text((3, 0), f"{steering:+.3f}", "white", self._font)
        return np.asarray(image)


@contextlib.contextmanager
def open_video(
    path: storage.PathLike | None, frame_size: tuple[int, int], overlay: Overlay | None = None
) -> Iterator[Video | None]:
    """A video that is finished however the block ends, or None for no path.

    `overlay` paints each frame, on the encoder's thread.
    """
    if path is None:
        yield None
        return
    require_video_path(path)
    with storage.claim(path), contextlib.closing(Video(path, frame_size, overlay)) as video:
        yield video


def require_video_path(path: storage.PathLike) -> None:
    if storage.is_remote(path) or not os.fspath(path).lower().endswith(".mp4"):
        raise BcnetError(f"{path}: a video must be a local file whose name ends in .mp4")
    with storage.claim(path):
        pass
