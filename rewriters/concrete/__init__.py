"""The edits as changes to a libcst tree. Only `rewriters.applying` imports this package."""
