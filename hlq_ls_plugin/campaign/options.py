"""A project's settings. Flags, HLQ_ variables, "extra params" and the docs all follow this list."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from hlq_ls_plugin.errors import InputError

OPERATOR_ONLY = "names a model, a file or an address, or spends money"
Restricted = Annotated[str, OPERATOR_ONLY]


def _option(default: Any, description: str, **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    epsilon: float = _option(0.05, "The share of final labels that may be wrong.")
    delta: float = _option(0.05, "The chance that the promise fails.")
    second_opinions: bool = _option(False, "A label is wrong only if two people both say so.")
    recall: str = _option("", "The share of a class to prove found, such as spam=0.9.")
    strategy: str = _option("adaptive", "adaptive, paper or paper-halving.")
    tree: str = _option("kmeans", "kmeans, rp, kd, dyadic, mixture or resilient.")
    seed: int = _option(0, "Seed of the random draws.")
    control: str = _option("", "The controls to fill in, separated by commas, if not all.")
    write: Literal["annotations", "predictions"] = _option(
        "annotations", "annotations, or predictions to review them first."
    )
    budget: int = _option(0, "Stop at this many human labels. 0 is no limit.", ge=0)
    human_only: str = _option("", "Classes never labelled by machine, separated by commas.")
    deadline_minutes: float = _option(30.0, "How long to wait for a task that is held.", ge=0)
    grace_seconds: float = _option(30.0, "How long annotators get to submit at the end.", ge=0)
    advice: str = _option("", "Model versions whose predictions to use, if not all; or none.")
    iou: float = _option(0.5, "How far a box must overlap a person's to be right.", gt=0, le=1)
    learn_from: int = _option(0, "An earlier project whose human labels teach this one.", ge=0)
    llm_url: Restricted = _option("", "An OpenAI-compatible endpoint to send tasks to for advice.")
    llm_model: Restricted = _option("", "The model to ask at --llm-url.")
    llm_budget: Annotated[int, OPERATOR_ONLY] = _option(
        0, "The most tasks to send to the LLM. 0 is half of the project.", ge=0
    )
    table_fields: str = _option("", "Fields to read as table columns, separated by commas.")
    embeddings_field: str = _option("", "The field that holds each task's own vector.")
    embeddings_id: str = _option("", "The field that holds a task's id in --embeddings-file.")
    embeddings_file: Restricted = _option("", "A Parquet or npy file of your own vectors.")
    embeddings_url: Restricted = _option("", "An OpenAI-compatible endpoint for text.")
    text_model: Restricted = _option(
        "Xenova/all-MiniLM-L6-v2", "The one model to use for text: a name or a folder."
    )
    image_model: Restricted = _option("facebook/dinov2-small", "A model's name or folder.")
    audio_model: Restricted = _option("openai/whisper-tiny", "A Whisper model's name or folder.")
    allow_hosts: Restricted = _option("", "Private hosts that tasks may link to, with commas.")

    def __init__(self, **values: Any) -> None:
        from hlq_ls_plugin.labeling import (  # slow, and `--help` needs no SciPy
            Promise,
            check_method,
        )

        try:
            super().__init__(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{problem['loc'][0]}: {problem['msg']}.") from None
        Promise(self.epsilon, self.delta, self.second_opinions, self.recall_targets)
        check_method(self.strategy, self.tree, self.seed, self.second_opinions, self.recall_targets)
        if self.llm_url and not self.llm_model:
            raise InputError("--llm-url needs --llm-model: the name of the model to ask.")
        if self.embeddings_file.lower().endswith(".npy") and not self.embeddings_id:
            raise InputError("An npy file needs --embeddings-id: the field with each task's row.")

    @property
    def method(self) -> dict[str, Any]:
        """The arguments that these options give to `Labeler`."""
        names = {"epsilon", "delta", "strategy", "tree", "seed", "second_opinions"}
        return self.model_dump(include=names)

    @property
    def names_text_model(self) -> bool:
        """Then no other is used, even if it is the default that was named."""
        return "text_model" in self.model_fields_set or bool(self.embeddings_url)

    @property
    def controls(self) -> list[str]:
        return names_in(self.control)

    @property
    def recall_targets(self) -> dict[str, float]:
        pairs = [pair.rpartition("=") for pair in names_in(self.recall)]
        try:
            return {name.strip(): float(share) for name, _, share in pairs}
        except ValueError:
            raise InputError(f"recall must look like spam=0.9, not {self.recall!r}.") from None


def names_in(commas: str) -> list[str]:
    return [name.strip() for name in commas.split(",") if name.strip()]


def from_extra_params(params: Any, allowed: Collection[str]) -> dict[str, Any]:
    """The settings in a model's "extra params", which any member of Label Studio can edit."""
    known = Options.model_fields
    try:
        if isinstance(params, str):
            params = TypeAdapter(dict).validate_json(params) if params.strip() else {}
    except ValidationError:
        params = False
    if not isinstance(params, Mapping | None):
        raise InputError('Extra params must be a JSON object, such as {"epsilon": 0.02}.')
    chosen = {key.replace("-", "_"): value for key, value in (params or {}).items()}
    for name, value in chosen.items():
        if name not in known:
            raise InputError(f"Unknown extra param {name[:50]!r}. Choose from: {', '.join(known)}.")
        # The default budget could be more than the one that the operator gave.
        harmless = () if name == "llm_budget" else (str(known[name].default),)
        if OPERATOR_ONLY in known[name].metadata and str(value) not in (*allowed, *harmless):
            raise InputError(f"Extra param {name} needs `hlq serve --allow` with its exact value.")
    return chosen
