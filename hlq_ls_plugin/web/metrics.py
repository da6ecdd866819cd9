"""Each project's status, for Prometheus."""

from collections.abc import Callable, Sequence

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from hlq_ls_plugin.campaign.state.phases import Phase
from hlq_ls_plugin.reporting.status import Status

GAUGES: dict[str, tuple[str, Callable[[Status], float | None]]] = {
    "tasks": ("Tasks in the project.", lambda s: s.tasks),
    "human_labels": ("Tasks that people have labelled.", lambda s: s.human_labels),
    "second_opinions": ("Tasks that a second person has labelled.", lambda s: s.second_opinions),
    "machine_labels": ("Certified machine labels.", lambda s: s.machine_labels),
    "queued_tasks": ("Tasks in the queue.", lambda s: s.queued),
    "unresolved_tasks": ("Tasks left unsettled.", lambda s: sum(map(len, s.unresolved.values()))),
    "labels_to_go": ("Forecast of the human labels still needed.", lambda s: s.labels_to_go),
    "running": ("1 if a process is driving the project.", lambda s: s.running),
    "error": ("1 if the last turn failed.", lambda s: bool(s.error)),
}


def prometheus_text(statuses: Sequence[Status]) -> bytes:
    registry = CollectorRegistry()
    for name, (description, read) in GAUGES.items():
        gauge = Gauge(f"hlq_{name}", description, ["project"], registry=registry)
        for status in statuses:
            if (value := read(status)) is not None:
                gauge.labels(status.project).set(value)
    description = "1 for the phase that the run is in."
    gauge = Gauge("hlq_phase", description, ["project", "phase"], registry=registry)
    for status in statuses:
        for phase in Phase:
            gauge.labels(status.project, phase).set(status.phase is phase)
    return generate_latest(registry)
