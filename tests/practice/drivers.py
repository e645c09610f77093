"""A driver that needs no training, for tests that need someone to steer by sight."""

import numpy as np


def follow_asphalt(frames):
    """On the mountain track: aim at the middle of its bluish asphalt, some six metres ahead."""
    rows = frames[:, 84:96].astype(int)
    red, green, blue = np.moveaxis(rows, -1, 0)
    asphalt = (blue > red + 2) & (blue > green + 1)
    middle = (asphalt * np.arange(320)).sum(axis=(1, 2)) / asphalt.sum(axis=(1, 2)).clip(1)
    return ((middle - 159.5) / 75)[:, None]
