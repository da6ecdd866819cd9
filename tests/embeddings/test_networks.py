"""Image and audio models on PyTorch: tiny ones of each family, and the real defaults."""

import numpy as np
import pytest

from hlq_ls_plugin.campaign.options import Options
from hlq_ls_plugin.embeddings import images
from hlq_ls_plugin.embeddings.audio import AudioEncoder
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.images import ImageEncoder
from hlq_ls_plugin.embeddings.recordings import video_frames
from hlq_ls_plugin.errors import HlqError
from tests.support.files import image_file, picture, sound_file, tone, video_file

pytestmark = pytest.mark.slow

LAYERS = {
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION = {**LAYERS, "image_size": 32, "patch_size": 8}
BOTH = {"vision_config": VISION, "text_config": LAYERS}
FAMILIES = {
    "CLIPModel": BOTH,
    "CLIPVisionModelWithProjection": VISION,
    "SiglipModel": BOTH,
    "ViTForImageClassification": VISION,
    "ViTMAEModel": VISION,
    "ResNetForImageClassification": {"depths": [1], "hidden_sizes": [16]},
    "SegformerModel": {},
}


def save_tiny_model(folder, family):
    import transformers

    network = getattr(transformers, family)
    transformers.set_seed(0)
    network(network.config_class(**FAMILIES[family])).save_pretrained(folder)
    transformers.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)


def freshly_loaded_vectors(folder):
    images._vision_model.cache_clear()
    encoder = ImageEncoder(str(folder))
    return encoder.encode([encoder.prepare(image_file(picture(seed))) for seed in range(2)])


@pytest.mark.parametrize("family", FAMILIES)
def test_a_vision_model_gives_the_same_vectors_on_each_load(tmp_path, family):
    save_tiny_model(tmp_path, family)
    first, second = freshly_loaded_vectors(tmp_path), freshly_loaded_vectors(tmp_path)
    assert np.abs(first - second).max() < np.abs(first[0] - first[1]).max() / 10


def test_a_model_that_would_be_partly_random_is_refused(tmp_path):
    save_tiny_model(tmp_path, "ViTForImageClassification")
    config = tmp_path / "config.json"
    config.write_text(
        config.read_text().replace('"num_hidden_layers": 1', '"num_hidden_layers": 2')
    )
    with pytest.raises(HlqError, match="its files lack"):
        freshly_loaded_vectors(tmp_path)


def nearest_is_the_second(files, encoder, cache):
    vectors = embed(list("abc"), encoder, cache, files.__getitem__).vectors
    distances = np.linalg.norm(vectors - vectors[0], axis=1)
    return distances[1] < distances[2]


def test_the_default_image_model_knows_a_picture_in_any_form(cache):
    model, grey = Options().image_model, picture(0, 64)[:, :, 0]
    stills = [grey, grey.astype(np.uint16) * 257, picture(1, 64)[:, :, 0].astype(np.uint16) * 257]
    assert nearest_is_the_second(list(map(image_file, stills)), ImageEncoder(model), cache)
    videos = [video_file([picture(seed, 64)] * count) for seed, count in ((0, 3), (0, 9), (1, 3))]
    assert nearest_is_the_second(videos, ImageEncoder(model, video_frames), cache)


def test_the_default_audio_model_knows_a_sound_in_any_format(cache):
    hiss = np.random.default_rng(0).normal(0, 0.1, 16_000).astype(np.float32)
    sounds = [sound_file(tone(440)), sound_file(tone(440), "ipod", "aac"), sound_file(hiss)]
    assert nearest_is_the_second(sounds, AudioEncoder(Options().audio_model), cache)
