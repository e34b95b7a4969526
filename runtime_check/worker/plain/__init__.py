"""Running code as plain Python, with probes on its branches, and under readings."""
