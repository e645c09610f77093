"""Turning recorded steering into something worth learning."""

import numpy as np

from bcnet.rig import METRES_PER_SECOND_PER_MPH, SIMULATOR

_USUAL_FRAME_SECONDS = 0.1
_SMOOTHING_REACH = 3.0  # sigmas
_MOST_NEIGHBOURS = 500  # on each side; reached only where the clock stands still
_MANOEUVRE_MPH = 13.0
_STANDSTILL_MPH = 2.0
_TURNED_ROUND = np.radians(100)


def clock(frames: np.ndarray) -> np.ndarray:
    """Each frame's time, at the usual rate where the recording has no clock."""
    nominal = np.arange(len(frames)) * _USUAL_FRAME_SECONDS
    return np.where(np.isnan(frames["time"]), nominal, frames["time"])


def smooth_steering(frames: np.ndarray, sigma: float) -> np.ndarray:
    """Average steering over time with a Gaussian, never across drives.

    A keyboard gives zeros with spikes between; the curve that the car drove is their mean.
    """
    steering, time, drive = frames["steering"].copy(), clock(frames), frames["drive"].copy()
    total, weights = steering.copy(), np.ones(len(frames))
    for lag in range(1, min(len(frames), _MOST_NEIGHBOURS) if sigma else 0):
        apart = np.abs(time[lag:] - time[:-lag]) / sigma
        near = (drive[lag:] == drive[:-lag]) & (apart <= _SMOOTHING_REACH)
        if not near.any():
            break
        weight = np.where(near, np.exp(-0.5 * apart**2), 0.0)
        total[lag:] += weight * steering[:-lag]
        total[:-lag] += weight * steering[lag:]
        weights[lag:] += weight
        weights[:-lag] += weight
    return total / weights


def not_driving(frames: np.ndarray, min_speed: float) -> dict[str, np.ndarray]:
    """Masks of the frames whose steering says nothing about the road, by reason.

    Slow is not enough to be dropped: hairpins and recoveries are slow, and precious.
    """
    if not min_speed:
        return {}
    crawling = np.abs(frames["speed"]) < min_speed
    reversing = _reversing(frames)
    return {
        "parked or crawling": crawling,
        "reversing or turning round": (reversing | _turning_round(frames, reversing)) & ~crawling,
    }


def _reversing(frames: np.ndarray) -> np.ndarray:
    """The simulator logs no gear: a brake that stays on through a standstill is reverse."""
    braking = frames["brake"] > np.nan_to_num(frames["throttle"])
    run_start = _run_starts(braking, frames["drive"])
    rows = np.arange(len(frames))
    last_stop = np.maximum.accumulate(np.where(frames["speed"] < _STANDSTILL_MPH, rows, -1))
    return (braking & (last_stop >= run_start)) | (frames["speed"] < 0)


def _turning_round(frames: np.ndarray, reversing: np.ndarray) -> np.ndarray:
    """Slow stretches that include reversing and end facing another way: three-point turns."""
    slow = frames["speed"] < _MANOEUVRE_MPH
    stretch = _run_starts(slow, frames["drive"])
    seconds = np.diff(clock(frames), append=0).clip(0, 1)
    metres = np.nan_to_num(np.abs(frames["speed"])) * METRES_PER_SECOND_PER_MPH * seconds
    curvature = frames["steering"] * SIMULATOR.curvature(1.0)
    turned = np.bincount(stretch, np.where(reversing, -metres, metres) * curvature)
    reversed_in = np.bincount(stretch, reversing) > 0
    return slow & (reversed_in & (np.abs(turned) > _TURNED_ROUND))[stretch]


def _run_starts(state: np.ndarray, drive: np.ndarray) -> np.ndarray:
    """For each row, the row at which its state last changed or its drive began."""
    changed = np.append(True, (state[1:] != state[:-1]) | (drive[1:] != drive[:-1]))
    return np.maximum.accumulate(np.where(changed, np.arange(len(state)), 0))
