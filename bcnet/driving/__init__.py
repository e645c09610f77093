"""A model at the wheel: running it, and steering the simulator with it."""
