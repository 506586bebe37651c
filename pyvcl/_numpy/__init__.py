"""How a call comes from NumPy to a native function, and goes back if there is none."""
