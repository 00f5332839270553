"""The most trips and driving that a log may hold. Each limit lies well above real use."""

MAX_STREAMED_TRIPS = 1_000_000
"""Vehicles, drivers and trips that the columns of a file in parts name."""
MAX_TRIPS = 100_000
"""Of a table that is read whole, or of one part."""
MAX_TRIP_S = 7 * 86_400
MAX_FILE_S = 5 * 365 * 86_400
"""All the trips of such a table together."""
