"""What runs in the worker processes. It needs only TensorFlow and NumPy."""
