"""How a sentence model's own files say that it is to be run."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hlq_ls_plugin.embeddings.models import Model

FILES = (
    "modules.json",
    "*Pooling/config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "tokenizer.json",
)
LIMIT_FILES = ("tokenizer_config.json", "config.json")
USUAL_TOKEN_LIMIT = 256  # most sentence models are trained on no more, whatever they can hold
POOLING_FLAGS = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_lasttoken": "lasttoken",
}
# E5 models need this prompt, and say so only in their model cards.
E5_NAME, E5_PROMPT = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE), "query: "


@dataclass(frozen=True)
class SentenceSettings:
    token_limit: int
    prompt: str
    pooling: str | None  # None if the model does more than pool its tokens in one usual way


def sentence_settings(model: Model) -> SentenceSettings:
    folder = model.folder(FILES)
    if (folder / "modules.json").exists():  # newer sentence-transformers keep the limit there
        model.folder(LIMIT_FILES)
    transformer = _json(folder / "sentence_bert_config.json")
    token_limit = transformer.get("max_seq_length") or min(
        USUAL_TOKEN_LIMIT,
        _json(folder / "tokenizer_config.json").get("model_max_length") or USUAL_TOKEN_LIMIT,
        _json(folder / "config.json").get("max_position_embeddings") or USUAL_TOKEN_LIMIT,
    )
    prompt = _prompt(model.name, _json(folder / "config_sentence_transformers.json"))
    pooling = None if transformer.get("do_lower_case") else _pooling(folder, prompt)
    return SentenceSettings(int(token_limit), prompt, pooling)


def _prompt(model_name: str, config: dict[str, Any]) -> str:
    prompts = {name.lower(): prompt for name, prompt in (config.get("prompts") or {}).items()}
    default = (config.get("default_prompt_name") or "").lower()
    declared = prompts.get(default) or prompts.get("classification")
    return declared or (E5_PROMPT if E5_NAME.search(model_name) else "")


def _pooling(folder: Path, prompt: str) -> str | None:
    modules = {m["type"].rpartition(".")[2]: m["path"] for m in _json(folder / "modules.json")}
    if modules.keys() - {"Transformer", "Pooling", "Normalize"}:
        return None
    config = _json(folder / modules.get("Pooling", "1_Pooling") / "config.json")
    if prompt and not config.get("include_prompt", True):
        return None
    flags = [key for key, is_set in config.items() if key.startswith("pooling_mode_") and is_set]
    modes = [POOLING_FLAGS.get(flag) for flag in flags] or [config.get("pooling_mode", "mean")]
    return modes[0] if len(modes) == 1 and modes[0] in POOLING_FLAGS.values() else None


def _json(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.exists() else {}
