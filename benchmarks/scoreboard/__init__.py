"""Every measurement of the built-in score. See ``__main__`` for the command."""
