"""Loading and calling one side of a comparison. Every module here imports TensorFlow."""
