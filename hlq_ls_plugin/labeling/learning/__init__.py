"""Guesses and their chance of error. These only steer: they cannot make a promise false."""
