"""Vectors for tasks: text, images, audio, tables, or the team's own."""
