"""The ways to run a project: the adaptive strategy, and the paper's."""
