"""A project's settings. Flags, HLQ_ variables, "extra params" and the docs all follow this list."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from hlq_ls_plugin.errors import InputError

if TYPE_CHECKING:
    from hlq_ls_plugin.forms.config import Form

WRITE_MODES = ("annotations", "predictions")


def _option(default: Any, description: str, operator_only: bool = False) -> Any:
    return field(default=default, metadata={"help": description, "operator_only": operator_only})


@dataclass(frozen=True)
class Options:
    epsilon: float = _option(0.05, "The share of final labels that may be wrong.")
    delta: float = _option(0.05, "The chance that the promise fails.")
    strategy: str = _option("adaptive", "adaptive, paper or paper-halving.")
    tree: str = _option("kmeans", "kmeans, rp, kd, dyadic, mixture or resilient.")
    seed: int = _option(0, "Seed of the random draws.")
    control: str = _option("", "The control to fill in, if the config has several.")
    write: str = _option("annotations", "annotations, or predictions to review them first.")
    budget: int = _option(0, "Stop at this many human labels. 0 is no limit.")
    human_only: str = _option("", "Classes never labelled by machine, separated by commas.")
    deadline_minutes: float = _option(30.0, "How long to wait for a task that is being held.")
    grace_seconds: float = _option(30.0, "How long annotators get to submit their last task.")
    table_fields: str = _option("", "Fields to read as table columns, separated by commas.")
    embeddings_field: str = _option("", "The field that holds each task's own vector.")
    embeddings_id: str = _option("", "The field that holds a task's id in --embeddings-file.")
    embeddings_file: str = _option("", "A Parquet or npy file of your own vectors.", True)
    embeddings_url: str = _option("", "An OpenAI-compatible endpoint for text.", True)
    text_model: str = _option("Xenova/all-MiniLM-L6-v2", "A model's name or folder.", True)
    image_model: str = _option("facebook/dinov2-small", "A model's name or folder.", True)
    audio_model: str = _option("openai/whisper-tiny", "A Whisper model's name or folder.", True)
    allow_hosts: str = _option("", "Private hosts that tasks may link to, with commas.", True)

    def __post_init__(self) -> None:
        from hlq_ls_plugin.labeling.labeler import check_method
        from hlq_ls_plugin.labeling.promise import Promise

        Promise(self.epsilon, self.delta)
        check_method(self.strategy, self.tree, self.seed)
        if self.write not in WRITE_MODES:
            raise InputError(f"write must be {' or '.join(WRITE_MODES)}, not {self.write!r}.")
        for name in ("budget", "deadline_minutes", "grace_seconds"):
            if not getattr(self, name) >= 0:
                raise InputError(f"{name} must be 0 or more.")
        if self.embeddings_file.lower().endswith(".npy") and not self.embeddings_id:
            raise InputError("An npy file needs --embeddings-id: the field with each task's row.")

    @property
    def method(self) -> dict[str, Any]:
        """The arguments that these options give to `Labeler`."""
        return {
            name: getattr(self, name) for name in ("epsilon", "delta", "strategy", "tree", "seed")
        }

    def writes_annotations(self, form: "Form") -> bool:
        """An annotation would mark a task as finished while its other controls are empty."""
        return self.write == "annotations" and not form.also_needed


def names_in(commas: str) -> list[str]:
    return [name.strip() for name in commas.split(",") if name.strip()]


def from_extra_params(params: Any, allowed: Collection[str]) -> dict[str, Any]:
    """The settings in a model's "extra params", which any member of Label Studio can edit."""
    from pydantic import TypeAdapter, ValidationError

    known = {option.name: option for option in fields(Options)}
    try:
        if isinstance(params, str):
            params = TypeAdapter(dict).validate_json(params) if params.strip() else {}
    except ValidationError:
        params = False
    if not isinstance(params, Mapping | None):
        raise InputError('Extra params must be a JSON object, such as {"epsilon": 0.02}.')
    chosen = {}
    for key, value in (params or {}).items():
        name = key.replace("-", "_")
        if name not in known:
            raise InputError(f"Unknown extra param {key[:50]!r}. Choose from: {', '.join(known)}.")
        try:
            chosen[name] = TypeAdapter(type(known[name].default)).validate_python(value)
        except ValidationError as error:
            raise InputError(f"Extra param {name}: {error.errors()[0]['msg']}.") from None
        if known[name].metadata["operator_only"] and value not in (*allowed, known[name].default):
            raise InputError(f"Extra param {name} needs `hlq serve --allow` with its exact value.")
    return chosen
