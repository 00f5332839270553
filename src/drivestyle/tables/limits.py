"""The most that a file or a table may be. Each limit lies well above real use."""

MAX_BYTES = 2_000_000_000
"""Of a file that is read whole."""
MAX_STREAMED_BYTES = 200_000_000_000
"""Of a file that is read in parts, and of all that one archive expands to."""
MAX_STREAMED_ROWS = 2_000_000_000
MAX_EXPANSION = 500
"""Expanded size over packed size, for archives that expand past ``SMALL_BYTES``."""
SMALL_BYTES = 50_000_000
MAX_ARCHIVE_MEMBERS = 10_000
MAX_LINE_BYTES = 1_000_000
MAX_PREAMBLE_LINES = 500
MAX_COLUMNS = 20_000
MAX_ROWS = 100_000_000
"""Of a table that is read whole, or of one part."""
MAX_SHEET_CELLS = 50_000_000
