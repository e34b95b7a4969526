"""Source to facts to findings. Imports neither TensorFlow, libcst nor the user's code."""
