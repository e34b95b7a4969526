"""The pieces with which fixers write `cond`, `where` and `while_loop` for Python's own forms."""
