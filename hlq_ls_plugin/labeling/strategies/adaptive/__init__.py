"""The default strategy: learn from the least certain tasks, and audit the rest at random."""

from hlq_ls_plugin.labeling.strategies.adaptive.strategy import Adaptive

__all__ = ["Adaptive"]
