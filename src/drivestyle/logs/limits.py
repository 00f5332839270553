"""The most that a log may be. Each limit lies well above real use, and is refused quickly."""

MAX_BYTES = 2_000_000_000
"""Of a file that is read whole."""
MAX_STREAMED_BYTES = 200_000_000_000
"""Of a file that is read in parts, and of all that one archive expands to."""
MAX_STREAMED_ROWS = 2_000_000_000
MAX_STREAMED_TRIPS = 1_000_000
"""Vehicles, drivers and trips that the columns of a file in parts name."""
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
MAX_TRIPS = 100_000
"""Of a table that is read whole, or of one part."""
LONGEST_TRIP_S = 7 * 86_400
LONGEST_FILE_S = 5 * 365 * 86_400
"""All the trips of such a table together."""
