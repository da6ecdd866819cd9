import pytest

from hlq_ls_plugin.embeddings.cache import Cache


@pytest.fixture
def cache(tmp_path):
    return Cache(tmp_path / "cache")
