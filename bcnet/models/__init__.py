"""The networks, as plain Keras models that take raw frames; saving and loading them."""
