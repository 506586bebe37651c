"""NumPy's random numbers, bit for bit; see docs/internals/random.md."""
