"""How to serve the simulator."""

from dataclasses import dataclass

from bcnet import storage
from bcnet.errors import BcnetError
from bcnet.rig import SIMULATOR


@dataclass(frozen=True)
class DriveOptions:
    host: str = "127.0.0.1"
    """The address to listen on. Only this computer can reach the default."""
    port: int = 4567
    """The simulator's own. 0 picks a free one."""
    speed: float = 20.0
    """The speed to hold, in mph."""
    video: storage.PathLike | None = None
    """An mp4 file for the frames, with the steering drawn on them."""
    saliency: bool = False
    """Also show in the video what the network looks at."""

    def __post_init__(self) -> None:
        require_video_for_saliency(self.video, self.saliency)
        if not self.host:
            raise BcnetError("host is empty; 0.0.0.0 listens on every address")
        if not 0 <= self.port <= 65535:
            raise BcnetError(f"port must be from 0 to 65535, not {self.port}")
        if not 0 < self.speed <= SIMULATOR.top_speed_mph:
            raise BcnetError(
                f"speed must be above 0 and at most {SIMULATOR.top_speed_mph:g} mph, "
                f"not {self.speed:g}"
            )


def require_video_for_saliency(video: storage.PathLike | None, saliency: bool) -> None:
    if saliency and video is None:
        raise BcnetError("saliency is drawn on a video; add --video FILE")
