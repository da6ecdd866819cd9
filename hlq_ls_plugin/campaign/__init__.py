"""One project's loop and its SQLite state."""
