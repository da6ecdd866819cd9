"""A label config as a question: what it shows, and how its answers are read and written."""
