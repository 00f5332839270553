"""Columns to trips: repaired clocks, and clean signals in SI units."""
