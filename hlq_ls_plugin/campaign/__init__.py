"""The loop that drives one project: observe, decide, act."""
