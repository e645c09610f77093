"""Bounds on input, set well above what people record. Past them bcnet refuses quickly."""

IMAGE_SIDE_PIXELS = 4096
IMAGE_BYTES = 16 * 2**20
LINE_CHARACTERS = 16_384
LOG_ROWS = 5_000_000
WEBSOCKET_MESSAGE_BYTES = 4 * 2**20

# A recording is refused when more than this share of its rows is damaged...
DAMAGED_SHARE = 0.2
# ...unless they are this few: one bad row should not sink a short clip.
DAMAGED_ROWS_ALWAYS_SKIPPED = 2
