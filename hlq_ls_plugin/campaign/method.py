"""What a form and a run's options ask of the labeler."""

from typing import Any

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.forms.questions import Questions
from hlq_ls_plugin.labeling import Parts


def parts_for(questions: Questions) -> Parts | None:
    exclusive = {control.name for control in questions.controls if not control.is_multiple}
    return Parts(questions.split, questions.join, exclusive) if questions.has_parts else None


def recall_for(questions: Questions, options: Options) -> dict[Any, float]:
    """The promised shares by class, or by part where a label has several."""
    shares = {}
    for name, share in options.recall_targets.items():
        part = questions.part_named(name)
        if part is None or not (questions.has_parts or questions.classes):
            raise InputError(
                f"--recall names {name!r}, which is not one option listed in a flat Choices or a "
                "Rating here. If several controls have it, write CONTROL:OPTION."
            )
        shares[part if questions.has_parts else part[1]] = share
    return shares
