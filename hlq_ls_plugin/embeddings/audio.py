"""Audio, through the encoder of a Whisper model."""

import io
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.encoder import loading
from hlq_ls_plugin.embeddings.pretrained import pretrained
from hlq_ls_plugin.errors import Unusable

RATE = 16_000
MAX_SECONDS = 30  # Whisper's window
SAMPLES_PER_STATE = 320


class AudioEncoder:
    batch_size = 8

    def __init__(self, model: str) -> None:
        self._model, self.name = model, f"audio {model}"

    def prepare(self, content: bytes) -> Floats:
        from scipy.signal import resample_poly

        with loading(self._model, extra="audio"):
            import soundfile

        try:
            with soundfile.SoundFile(io.BytesIO(content)) as sound:
                rate = sound.samplerate
                samples = sound.read(MAX_SECONDS * rate, "float32", always_2d=True)
        except soundfile.SoundFileError:
            raise Unusable("its audio is broken or of an unknown format") from None
        if not len(samples):
            raise Unusable("its audio is empty")
        return resample_poly(samples.mean(axis=1), RATE, rate)

    def encode(self, prepared: Sequence[Floats]) -> Floats:
        extractor, encoder = self._loaded
        features = extractor(list(prepared), sampling_rate=RATE, return_tensors="pt")
        spectra = features.input_features.to(encoder.device, encoder.dtype)
        states = encoder(spectra).last_hidden_state.float().cpu().numpy()
        # Clips are padded to the full window, and the padding must not count.
        ends = [len(clip) // SAMPLES_PER_STATE + 1 for clip in prepared]
        return np.array([clip[:end].mean(axis=0) for clip, end in zip(states, ends, strict=True)])

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        with loading(self._model, extra="audio"):
            from transformers import AutoFeatureExtractor

            extractor = AutoFeatureExtractor.from_pretrained(self._model)
            return extractor, pretrained(self._model).get_encoder()
