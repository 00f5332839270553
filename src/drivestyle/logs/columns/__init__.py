"""What a table's columns mean: its signals, their units, its clock and its owners."""
