"""Runs on a labelled file, whose labels stand in for people."""
