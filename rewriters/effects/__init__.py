"""What the fixes for effects under tracing share: Python values that become tensors."""
