"""Small images, PDFs, videos and recordings, made on the spot."""

import base64
import io

import av
import numpy as np
import pypdfium2
from PIL import Image


def picture(seed, side=32):
    """Coloured blocks, which survive lossy formats."""
    blocks = np.random.default_rng(seed).integers(0, 256, (4, 4, 3), np.uint8)
    return blocks.repeat(side // 4, axis=0).repeat(side // 4, axis=1)


def image_file(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def data_uri(content):
    return f"data:application/octet-stream;base64,{base64.b64encode(content).decode()}"


def pdf_file(*pages):
    """A PDF with a line of text on each page."""
    pdf, raw = pypdfium2.PdfDocument.new(), pypdfium2.raw
    for text in pages:
        page = pdf.new_page(900, 200)
        line = raw.FPDFPageObj_NewTextObj(pdf, b"Helvetica", 12)
        letters = np.frombuffer(f"{text}\0".encode("utf-16-le"), np.uint16).copy()
        raw.FPDFText_SetText(line, np.ctypeslib.as_ctypes(letters))
        raw.FPDFPageObj_Transform(line, 1, 0, 0, 1, 10, 100)
        raw.FPDFPage_InsertObject(page, line)
        page.gen_content()
    pdf.save(file := io.BytesIO())
    pdf.close()
    return file.getvalue()


def video_file(frames, container="mp4", codec="h264", **options):
    file = io.BytesIO()
    with av.open(file, "w", container, container_options=options) as output:
        stream = output.add_stream(codec, rate=10)
        stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        output.mux(stream.encode())
    return file.getvalue()


def tone(hertz, seconds=1, rate=16_000):
    return np.sin(2 * np.pi * hertz * np.arange(int(seconds * rate)) / rate).astype(np.float32) / 2


def sound_file(samples, container="wav", codec="pcm_s16le", rate=16_000):
    file = io.BytesIO()
    with av.open(file, "w", container) as output:
        stream = output.add_stream(codec, rate=rate, layout="stereo")
        frame = av.AudioFrame.from_ndarray(np.stack([samples, samples]), "fltp", "stereo")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return file.getvalue()
