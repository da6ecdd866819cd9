"""Strategies, the audit and the certificate. Arrays in, arrays out."""

from hlq_ls_plugin.labeling.advice.standings import AdviserStanding
from hlq_ls_plugin.labeling.audit.certificate import Certificate, RecallBound
from hlq_ls_plugin.labeling.audit.promise import Promise
from hlq_ls_plugin.labeling.estimates import Estimates
from hlq_ls_plugin.labeling.forecast import Forecast
from hlq_ls_plugin.labeling.labeler import Labeler
from hlq_ls_plugin.labeling.learning.geometry import normalised
from hlq_ls_plugin.labeling.method import check_method
from hlq_ls_plugin.labeling.missed import Missed
from hlq_ls_plugin.labeling.notices import Notice
from hlq_ls_plugin.labeling.parts import Parts
from hlq_ls_plugin.labeling.result import Result
from hlq_ls_plugin.labeling.saved import with_classes

__all__ = [
    "AdviserStanding",
    "Certificate",
    "Estimates",
    "Forecast",
    "Labeler",
    "Missed",
    "Notice",
    "Parts",
    "Promise",
    "RecallBound",
    "Result",
    "check_method",
    "normalised",
    "with_classes",
]
