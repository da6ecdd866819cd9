"""Audio, through the encoder of a Whisper model."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.batches import batches
from hlq_ls_plugin.embeddings.encoder import group_means
from hlq_ls_plugin.embeddings.models import Model
from hlq_ls_plugin.embeddings.recordings import sound_clips

RATE = 16_000
WINDOW_SECONDS = 30
SAMPLES_PER_STATE = 320


class AudioEncoder:
    """A recording's vector is the mean over a few clips of it."""

    batch_size = 8

    def __init__(self, model: str) -> None:
        self._model = Model(model, extra="audio")

    @property
    def name(self) -> str:
        return f"audio {self._model.name} {self._model.revision}"

    def prepare(self, content: bytes) -> list[Floats]:
        return sound_clips(content, RATE, WINDOW_SECONDS)

    def encode(self, prepared: Sequence[list[Floats]]) -> Floats:
        clips = [clip for recording in prepared for clip in recording]
        vectors = [self._encode_clips(batch) for batch in batches(clips, self.batch_size)]
        lengths = [[len(clip) for clip in recording] for recording in prepared]
        return group_means(np.concatenate(vectors), lengths)

    def _encode_clips(self, clips: Sequence[Floats]) -> Floats:
        extractor, encoder = self._loaded
        features = extractor(list(clips), sampling_rate=RATE, return_tensors="pt")
        spectra = features.input_features.to(encoder.device, encoder.dtype)
        states = encoder(spectra).last_hidden_state.float().cpu().numpy()
        # Clips are padded to the full window, and the padding must not count.
        ends = [len(clip) // SAMPLES_PER_STATE + 1 for clip in clips]
        return np.array([clip[:end].mean(axis=0) for clip, end in zip(states, ends, strict=True)])

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with self._model.loading():
            from transformers import AutoFeatureExtractor

            network, _ = self._model.network()
            if network.config.model_type != "whisper":
                raise ValueError(f"it is a {network.config.model_type} model, not a Whisper one")
            extractor = AutoFeatureExtractor.from_pretrained(self._model.name, **self._model.pinned)
            return extractor, network.get_encoder()
