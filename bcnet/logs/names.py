"""Image names: taken out of logged paths, read for their clock, and placed in a folder."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

# Formats other than JPEG are recognised so that their refusal can name the real cause.
IMAGE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp")
IMAGE_END = rf"(?i:{'|'.join(map(re.escape, IMAGE_SUFFIXES))})\b"

_IMAGE_FOLDERS = ("img", "images", "data")
_STAMP = "YYYY_MM_DD_hh_mm_ss_fff"


def is_image(cell: str) -> bool:
    return cell.rstrip().lower().endswith(IMAGE_SUFFIXES)


def file_names(paths: Sequence[str]) -> list[str]:
    """The last part of each Windows or POSIX path, or "" where that is not an image's name."""
    names = [path.rpartition("/")[2].rpartition("\\")[2].strip() for path in paths]
    joined = "/".join([*names, ""])
    if ":" in joined or "\0" in joined:
        # On Windows, "C:x.jpg" would lead out of the image folder.
        return [re.sub(r"^(.:)+|.*\x00", "", name) if is_image(name) else "" for name in names]
    if joined.count(".jpg/") == len(names):
        return names
    return [name if name and is_image(name) else "" for name in names]


def clock_in_names(names: Sequence[str]) -> np.ndarray:
    """Seconds since 1970 from names that end as the simulator's do, and NaN for others."""
    stamps = np.array([name.rpartition(".")[0][-len(_STAMP) :] for name in names], "U23")
    digits = stamps.view(np.int32).reshape(-1, len(_STAMP)) - ord("0")
    template = np.array(list(_STAMP))
    valid = (((digits >= 0) & (digits <= 9)) == (template != "_")).all(axis=1)
    digits[~valid] = 0
    year, month, day, hour, minute, second, millisecond = (
        digits[:, template == letter] @ 10 ** np.arange(_STAMP.count(letter))[::-1]
        for letter in "YMDhmsf"
    )
    valid &= (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31) & (hour < 24)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]").astype(np.int64) + day - 1
    seconds = ((days * 24 + hour) * 60 + minute) * 60 + second
    return np.where(valid, (seconds * 1000 + millisecond) / 1000, np.nan)


def find_image_folder(folder: Path, names: np.ndarray) -> Path:
    """Of `folder` and its usual sub-folders, the one that holds most of a sample of `names`."""
    entries = sorted(os.listdir(folder))
    usual = [folder / name for each in _IMAGE_FOLDERS for name in entries if name.lower() == each]
    sample = names[:: len(names) // 50 + 1]
    return max(
        [*filter(Path.is_dir, usual), folder],
        key=lambda candidate: sum(os.path.exists(candidate / name) for name in sample),
    )
