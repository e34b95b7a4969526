"""Before and after to a verdict, from TensorFlow in worker processes."""
