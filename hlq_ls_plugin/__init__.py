"""Label a few tasks by hand and the rest by machine, with a proven bound on the errors."""

from typing import TYPE_CHECKING, Any

from hlq_ls_plugin.errors import HlqError, InputError

if TYPE_CHECKING:
    from hlq_ls_plugin.labeling import Certificate, Labeler, Parts, Result
    from hlq_ls_plugin.labeling.classifier import Classifier

__version__ = "0.2.0"
__all__ = ["Certificate", "Classifier", "HlqError", "InputError", "Labeler", "Parts", "Result"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `hlq --help` does not wait for SciPy.
    if name == "Classifier":  # nor `Labeler` for scikit-learn
        from hlq_ls_plugin.labeling.classifier import Classifier

        return Classifier
    if name in __all__:
        from hlq_ls_plugin import labeling

        return getattr(labeling, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
