"""Built-in circuits to record and to drive. Importing this package alone loads no NumPy."""

TRACK_NAMES = ("lake", "mountain")
DIRECTIONS = ("forward", "reverse")
