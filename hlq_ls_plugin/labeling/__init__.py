"""Strategies, the audit and the certificate. Arrays in, arrays out."""

from hlq_ls_plugin.labeling.labeler import Labeler, Result
from hlq_ls_plugin.labeling.promise import Certificate

__all__ = ["Certificate", "Labeler", "Result"]
