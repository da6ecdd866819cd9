"""Decodes a few moments of a video or a sound file, with FFmpeg."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

import numpy as np
from PIL import Image

from hlq_ls_plugin.arrays import Floats
from hlq_ls_plugin.embeddings.images import MAX_PIXELS, SIDE
from hlq_ls_plugin.errors import Unusable

FRAMES = 4
MAX_CLIPS = 3
# No playlists: they would make FFmpeg open the addresses that they list.
CONTAINERS = "mov,matroska,avi,mpeg,mpegts,flv,asf,gif,ogg,wav,w64,flac,mp3,aac,aiff,caf,au,amr"


def video_frames(content: bytes) -> list[Image.Image]:
    """The frame in the middle of each of a few equal stretches, upright and square."""
    with _opened(content, "video") as track:
        if track.decoder.width * track.decoder.height > MAX_PIXELS:
            raise Unusable(f"its video has more than {MAX_PIXELS:,} pixels in a frame")
        moments = [track.seconds * (index + 0.5) / FRAMES for index in range(FRAMES)]
        frames = [next(track.frames_from(moment), None) for moment in moments]
        images = [
            frame.to_image(width=SIDE, height=SIDE, interpolation="AREA").rotate(frame.rotation)
            for frame in filter(None, frames)
        ]
    if not images:
        raise Unusable("its video is broken")
    return images


def sound_clips(content: bytes, rate: int, seconds: int) -> list[Floats]:
    """Mono clips of at most `seconds`: all of a short recording, or its start, middle and end."""
    with _opened(content, "audio") as track:
        count = int(np.clip(np.ceil(track.seconds / seconds), 1, MAX_CLIPS))
        length = min(seconds, track.seconds / count) if count > 1 else seconds
        clips = [
            _samples(track.frames_from(start), rate, round(length * rate))
            for start in np.linspace(0, track.seconds - length, count)
        ]
    if not any(map(len, clips)) or not all(np.isfinite(clip).all() for clip in clips):
        raise Unusable("its audio is broken")
    return [clip for clip in clips if len(clip)]


class _Track:
    """Holds every packet, since a browser's recording states no length and allows no seeking."""

    def __init__(self, packets: list[Any], stream: Any) -> None:
        self.decoder, self._packets = stream.codec_context, packets
        self._tick = float(stream.time_base)
        self._stamps = np.array([(p.dts or 0) if p.pts is None else p.pts for p in packets])
        self._is_key = np.array([packet.is_keyframe for packet in packets])
        self.seconds = float(np.ptp(self._stamps) + (packets[-1].duration or 0)) * self._tick

    def frames_from(self, seconds: float) -> Iterator[Any]:
        """The frames from the one that is playing at `seconds`."""
        stamp = self._stamps.min() + seconds / self._tick
        key = np.flatnonzero(self._is_key & (self._stamps <= stamp)).max(initial=0)
        frames, playing = self._decoded(self._packets[key:]), []
        for frame in frames:
            if frame.pts is None or frame.pts > stamp:
                playing.append(frame)
                break
            playing = [frame]
        yield from playing
        yield from frames

    def _decoded(self, packets: list[Any]) -> Iterator[Any]:
        import av

        self.decoder.flush_buffers()
        for packet in [*packets, None]:
            with suppress(av.InvalidDataError):  # players pass over a damaged packet too
                yield from self.decoder.decode(packet)


@contextmanager
def _opened(content: bytes, kind: Literal["video", "audio"]) -> Iterator[_Track]:
    import av

    options = {"format_whitelist": CONTAINERS}
    try:
        with av.open(io.BytesIO(content), "r", container_options=options) as container:
            stream = container.streams.best(kind)
            if stream is None or stream.codec_context is None:
                raise Unusable(f"its file has no {kind} track that can be played")
            if not (packets := [packet for packet in container.demux(stream) if packet.size]):
                raise Unusable(f"its {kind} is empty")
            yield _Track(packets, stream)
    except (av.FFmpegError, ValueError, OSError):
        raise Unusable(f"its {kind} is broken or of an unknown format") from None


def _samples(frames: Iterator[Any], rate: int, count: int) -> Floats:
    import av

    resampler = av.AudioResampler("flt", "mono", rate)
    pieces, total = [np.zeros(0, np.float32)], 0
    for frame in frames:
        for resampled in resampler.resample(frame):
            pieces.append(resampled.to_ndarray()[0])
            total += resampled.samples
        if total >= count:
            break
    return np.concatenate(pieces)[:count]
