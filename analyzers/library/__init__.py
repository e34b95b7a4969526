"""What the callables of TensorFlow, Keras, NumPy and Python accept, trace and return."""
