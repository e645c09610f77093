"""Turn recorded driving into a network that steers."""
