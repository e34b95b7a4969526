"""Pieces that the fixes for loops share."""
