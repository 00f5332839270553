"""One very large file as parts that each fit in memory."""
