"""The labels file: reading it, finding its rows in the logs, and writing to it."""
