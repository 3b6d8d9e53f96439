"""docs/bits.md in NumPy and Python integers. It shares no code with the library."""
