"""Each project's status in Prometheus's text format."""

from collections.abc import Callable, Sequence

from hlq_ls_plugin.campaign.status import PHASES, Status

GAUGES: dict[str, tuple[str, Callable[[Status], float | None]]] = {
    "tasks": ("Tasks in the project.", lambda s: s.tasks),
    "human_labels": ("Tasks that people have labelled.", lambda s: s.human_labels),
    "machine_labels": ("Certified machine labels.", lambda s: s.machine_labels),
    "queued_tasks": ("Tasks in the queue.", lambda s: s.queued),
    "unresolved_tasks": ("Tasks left unsettled.", lambda s: sum(map(len, s.unresolved.values()))),
    "labels_to_go": ("Forecast of the human labels still needed.", lambda s: s.labels_to_go),
    "running": ("1 if a process is driving the project.", lambda s: int(s.running)),
    "error": ("1 if the last turn failed.", lambda s: int(bool(s.error))),
}


def prometheus_text(statuses: Sequence[Status]) -> str:
    lines = []
    for name, (description, read) in GAUGES.items():
        lines += [f"# HELP hlq_{name} {description}", f"# TYPE hlq_{name} gauge"]
        lines += [
            f'hlq_{name}{{project="{s.project}"}} {read(s)}'
            for s in statuses
            if read(s) is not None
        ]
    lines += ["# HELP hlq_phase 1 for the phase that the run is in.", "# TYPE hlq_phase gauge"]
    lines += [
        f'hlq_phase{{project="{s.project}",phase="{phase}"}} {int(s.phase == phase)}'
        for s in statuses
        for phase in PHASES
    ]
    return "\n".join(lines) + "\n"
