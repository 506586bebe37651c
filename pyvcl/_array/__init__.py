"""The parts of `Array` that are written in Python."""
