"""Commands, settings, file discovery and output. Only this package prints or exits."""
