"""The contract of the core, checked against NumPy through the public interface."""
