"""One training loop for one CPU, several GPUs and several machines."""
