"""The predictions that other models have left in a project. Each model version is an adviser."""

from collections.abc import Iterable, Mapping

from hlq_ls_plugin.advisers.advice import Advice
from hlq_ls_plugin.errors import InputError
from hlq_ls_plugin.studio.tasks import OUR_VERSIONS, Task

MAX_VERSIONS = 5  # a model that is retrained leaves a new version each time
NOBODY = "none"

Counts = Mapping[str, int]  # of predictions, by model version


def chosen_versions(counts: Counts, wanted: str) -> list[str]:
    """Those of `wanted` that have predictions, or by default the ones that have the most."""
    found = [version for version, count in counts.items() if count and version not in OUR_VERSIONS]
    if wanted:
        return [version for version in _named(wanted, counts) if version in found]
    return sorted(found, key=lambda version: -counts[version])[:MAX_VERSIONS]


def check_versions(counts: Counts, wanted: str) -> None:
    if missing := [v for v in _named(wanted, counts) if v not in chosen_versions(counts, wanted)]:
        found = ", ".join(map(repr, chosen_versions(counts, ""))) or "none"
        raise InputError(
            f"--advice names {missing[0]!r}, which has no predictions here. These have: {found}."
        )


def advice_of(version: str, tasks: Iterable[Task]) -> dict[int, Advice]:
    """A task's latest prediction counts."""
    latest = (
        (task.id, max(own, key=lambda prediction: prediction.id))
        for task in tasks
        if task.predictions and (own := task.predictions_of(version))
    )
    return {task: Advice(found.label, found.score) for task, found in latest}


def name_of(version: str) -> str:
    return version or "(no version)"


def _named(wanted: str, counts: Counts) -> list[str]:
    if wanted.strip().lower() in ("", NOBODY):
        return []
    return [wanted] if wanted in counts else [name.strip() for name in wanted.split(",")]
