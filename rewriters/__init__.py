"""Findings to edited source."""
