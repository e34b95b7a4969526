"""Comparing two sides and reaching a verdict. No TensorFlow op runs in these processes."""
