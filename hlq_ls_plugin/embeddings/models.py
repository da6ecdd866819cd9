"""Finds and loads pretrained models, from Hugging Face or a local folder."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hlq_ls_plugin.certificates import VARIABLE, certificate_failure
from hlq_ls_plugin.errors import HlqError

EXTRAS = {
    "models": ("torch", "sentence_transformers"),
    "images": ("torch", "transformers"),
    "video": ("torch", "transformers", "av"),
    "audio": ("torch", "transformers", "av"),
}


def missing_extra(extra: str) -> str | None:
    """The command that installs an extra, or None if it is installed."""
    return None if all(map(find_spec, EXTRAS[extra])) else _install_command(extra)


def _install_command(extra: str) -> str:
    return f'pip install ".[{extra}]"'


def quieten_transformers() -> None:
    from transformers import logging

    logging.disable_progress_bar()
    logging.set_verbosity_error()  # it lists weights that we have no use for as a fault


class Model:
    """One revision of a model: the newest when it is first asked for, and the same after that."""

    def __init__(self, name: str, extra: str) -> None:
        self.name, self._extra = name, extra
        self._is_local = Path(name).is_dir()

    @cached_property
    def revision(self) -> str:
        """A hub model's commit, or a digest of the names, sizes and times of a folder's files."""
        if not self._is_local:
            return self._download(allow_patterns=[]).name
        folder = Path(self.name)
        files = {
            str(path.relative_to(folder)): (path.stat().st_size, path.stat().st_mtime_ns)
            for path in folder.rglob("*")
            if path.is_file()
        }
        return hashlib.sha256(json.dumps(files, sort_keys=True).encode()).hexdigest()

    @property
    def pinned(self) -> dict[str, str]:
        """The arguments that make a Hugging Face library load this revision."""
        return {} if self._is_local else {"revision": self.revision}

    def folder(self, patterns: Sequence[str], ignored: Sequence[str] = ()) -> Path:
        """A folder that holds those of the model's files that match."""
        if self._is_local:
            return Path(self.name)
        return self._download(
            allow_patterns=list(patterns), ignore_patterns=list(ignored), **self.pinned
        )

    def network(self) -> tuple[Any, set[str]]:
        """The PyTorch model, on a GPU if there is one, and the weights that its files lack."""
        import torch
        from transformers import AutoModel

        quieten_transformers()
        device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        # Three times as fast where the processor has it, and very slow where it is emulated.
        halved = torch.cpu.get_capabilities().get("avx512_bf16") and device == "cpu"
        network, report = AutoModel.from_pretrained(
            self.name,
            dtype=torch.bfloat16 if halved else torch.float32,
            output_loading_info=True,
            **self.pinned,
        )
        return network.to(device).eval().requires_grad_(False), set(report["missing_keys"])

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Explain why the model could not be loaded."""
        try:
            yield
        except HlqError:
            raise
        except ImportError as error:
            raise HlqError(
                f"The model {self.name} needs {error.name or 'more packages'}. "
                f"In your copy of hlq, run: {_install_command(self._extra)}"
            ) from None
        except Exception as error:  # ONNX Runtime and tokenizers raise nothing narrower
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            if failure := certificate_failure(error):
                cause = (
                    f"the hub's certificate was rejected ({failure}). "
                    f"Set {VARIABLE} to a PEM file that includes its authority."
                )
            raise HlqError(f"Could not load the model {self.name}: {cause}") from None

    def _download(self, **selection: Any) -> Path:
        from huggingface_hub import snapshot_download, utils

        utils.disable_progress_bars()  # they would show at every start, and tear through ours
        utils.logging.set_verbosity_error()  # it warns of each optional file that a model lacks
        with self.loading():
            return Path(snapshot_download(self.name, **selection))
