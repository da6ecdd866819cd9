"""From a file's bytes to what people see or hear of it."""

import numpy as np
import pytest

from hlq_ls_plugin.embeddings import images
from hlq_ls_plugin.embeddings.documents import document_text, pdf_pages, pdf_text
from hlq_ls_plugin.embeddings.images import decode_image
from hlq_ls_plugin.embeddings.recordings import sound_clips, video_frames
from hlq_ls_plugin.errors import Unusable
from tests.support.files import image_file, pdf_file, picture, sound_file, tone, video_file
from tests.support.servers import serving

SENTENCE = "Heavy rain and strong winds are expected on the coast"


def pixels_of(content):
    return np.asarray(decode_image(content, 32), float)


def pitch(clip):
    return np.abs(np.fft.rfft(clip)).argmax() * 16_000 / len(clip)


@pytest.mark.parametrize("kind", ["PNG", "TIFF"])
def test_a_16_bit_image_looks_like_its_8_bit_copy(kind):
    grey = picture(0)[:, :, 0]
    assert (pixels_of(image_file(grey.astype(np.uint16) * 257, kind))[:, :, 0] == grey).all()


@pytest.mark.parametrize("levels", [np.float32([[0, 0.5]]), np.int32([[-1000, 90_000]])])
def test_wider_levels_are_stretched_from_black_to_white(levels):
    assert pixels_of(image_file(levels, "TIFF"))[0, [0, -1], 0].tolist() == [0, 255]


@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "AVIF", "GIF", "BMP"])
def test_image_formats(kind):
    assert np.abs(pixels_of(image_file(picture(0), kind)) - picture(0)).mean() < 15


def test_transparent_broken_and_oversized_images(monkeypatch):
    png = image_file(np.zeros((40, 40, 2), np.uint8))
    assert (pixels_of(png) == 255).all()
    for broken in (png[:45], image_file(picture(0), "AVIF")[:-30]):
        with pytest.raises(Unusable, match="broken"):
            pixels_of(broken)
    monkeypatch.setattr(images, "MAX_PIXELS", 1000)
    with pytest.raises(Unusable, match="pixels"):
        pixels_of(png)


def test_a_pdf_gives_its_text_and_a_scan_its_pages():
    assert pdf_text(pdf_file("Cover", SENTENCE)) == f"Cover\n{SENTENCE}"
    assert pdf_text(pdf_file("Scanned, page 1", "Scanned, page 2")) == ""
    scan = image_file(picture(0, 256), "PDF")
    assert pdf_text(scan) == document_text(scan) == ""
    assert np.abs(np.asarray(pdf_pages(scan)[0], float) - picture(0, 256)).mean() < 10
    with pytest.raises(Unusable, match="PDF is broken"):
        pdf_text(b"<html>Sign in</html>")


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [("mp4", "h264", {}), ("webm", "libvpx", {}), ("webm", "libvpx", {"live": "1"})],
)
def test_frames_span_the_video(container, codec, options):
    brightening = [np.full((32, 32, 3), 5 * index, np.uint8) for index in range(40)]
    frames = video_frames(video_file(brightening, container, codec, **options))
    assert [np.mean(frame) for frame in frames] == pytest.approx([25, 75, 125, 175], abs=10)
    assert np.mean(video_frames(video_file(brightening[9:10], container, codec))) > 40


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("ipod", "aac"),
        ("adts", "aac"),
        ("mp3", "mp3"),
        ("flac", "flac"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
    ],
)
def test_sound_formats(container, codec):
    content = sound_file(tone(440, rate=48_000), container, codec, rate=48_000)
    (clip,) = sound_clips(content, 16_000, 30)
    assert (pitch(clip), len(clip)) == pytest.approx((440, 16_000), rel=0.05)
    long = np.concatenate([tone(hertz, seconds=2) for hertz in (300, 600, 900)])
    clips = sound_clips(sound_file(long, container, codec), 16_000, 1)
    assert list(map(pitch, clips)) == pytest.approx([300, 600, 900], abs=5)


def test_what_is_not_a_recording_is_unusable():
    with pytest.raises(Unusable, match="no audio track"):
        sound_clips(video_file([picture(0)]), 16_000, 30)
    with pytest.raises(Unusable, match="no video track"):
        video_frames(sound_file(tone(440)))
    with serving(lambda _: (404, {}, b"")) as (url, seen):
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}/a.ts\n#EXT-X-ENDLIST\n"
        for content in (b"", b"not a video", playlist.encode()):
            with pytest.raises(Unusable, match="broken"):
                video_frames(content)
    assert seen == []
