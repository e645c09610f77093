"""From a table of frames to batches: the split and labels, the host stage, the device stage."""
