import numpy as np
import pytest

from bcnet.driving.video import open_video
from bcnet.errors import BcnetError
from tests.driving.support import play

SIZE = (160, 320)
GREY = np.full((*SIZE, 3), 90, np.uint8)


def test_draws_the_steering_and_keeps_time_without_long_pauses(tmp_path):
    with open_video(tmp_path / "drive.mp4", SIZE) as video:
        for steering, seconds in [(-0.8, 50), (0, 50.1), (0.8, 50.3), (0, 900)]:
            video.add(GREY, steering, seconds)
    frames, times = play(tmp_path / "drive.mp4")
    assert times == pytest.approx([0, 0.1, 0.3, 0.8], abs=0.002)
    left, straight, right = (
        np.nonzero((frame[..., 1] > 180) & (frame[..., 0] < 100))[1].mean() for frame in frames[:3]
    )
    assert left < 145 < 157 < straight < 163 < 175 < right
    assert (GREY == 90).all()
    assert [path.name for path in tmp_path.iterdir()] == ["drive.mp4"]


def test_is_playable_after_an_interrupt(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_video(tmp_path / "drive.mp4", SIZE) as video:
        video.add(GREY, 0, 0)
        raise KeyboardInterrupt
    assert len(play(tmp_path / "drive.mp4")[0]) == 1


def test_keeps_an_earlier_file_when_no_frame_arrives(tmp_path):
    (tmp_path / "drive.mp4").write_bytes(b"earlier")
    with open_video(tmp_path / "drive.mp4", SIZE):
        pass
    assert (tmp_path / "drive.mp4").read_bytes() == b"earlier"


def test_a_failed_write_is_named_at_the_end_and_never_blocks_the_car(tmp_path):
    path = tmp_path / "drive.mp4"
    with (
        pytest.raises(BcnetError, match=r"drive\.mp4: the video could not be written"),
        open_video(path, SIZE) as video,
    ):
        path.mkdir()
        for number in range(1000):
            video.offer(GREY, 0, number / 10)
