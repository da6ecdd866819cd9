import json

import pytest

from hlq_ls_plugin.embeddings import endpoint
from hlq_ls_plugin.embeddings.encoder import embed
from hlq_ls_plugin.embeddings.text import TextEncoder
from hlq_ls_plugin.errors import HlqError, Unavailable
from tests.support.servers import serving
from tests.support.tls import serving_tls


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("HLQ_EMBEDDINGS_API_KEY", "secret")
    monkeypatch.setattr(endpoint, "RETRY", endpoint.RETRY.new(backoff_factor=0))


def texts_in(request):
    return json.loads(request.body)["input"]


def vectors_for(request, vector=lambda text: [int(text), 1]):
    data = [{"index": i, "embedding": vector(text)} for i, text in enumerate(texts_in(request))]
    return 200, {}, json.dumps({"data": data[::-1]}).encode()


def test_requests_are_batched_retried_and_cached(cache):
    def respond(request):
        return (429, {}, b"") if len(seen) == 1 else vectors_for(request)

    texts = [str(number) for number in range(70)] * 2
    with serving(respond) as (url, seen):
        vectors = embed(texts, TextEncoder("m", f"{url}/v1"), cache).vectors
        assert vectors[:, 0] / vectors[:, 1] == pytest.approx(list(map(int, texts)), rel=1e-4)
        assert [len(texts_in(request)) for request in seen] == [32, 32, 32, 6]
        assert (seen[0].path, seen[0].headers["authorization"]) == (
            "/v1/embeddings",
            "Bearer secret",
        )
        embed(texts, TextEncoder("m", f"{url}/v1"), cache)
        assert len(seen) == 4, "the same model and content are not embedded twice"
        embed(texts[:1], TextEncoder("another", f"{url}/v1"), cache)
        assert len(seen) == 5


def test_a_server_with_lower_limits_gets_every_text_to_its_end(cache):
    def respond(request):
        texts = texts_in(request)
        if len(texts) > 5 or max(map(len, texts)) > 150:
            return 413, {}, b"too much"
        return vectors_for(request, lambda text: [text.count("雨"), text.count("晴"), 1])

    texts = ["天" * 900 + ending * 40 for ending in "雨晴"] + [str(n) for n in range(20)]
    with serving(respond) as (url, _):
        rainy, sunny, *_ = embed(texts, TextEncoder("m", url), cache).vectors
    assert rainy[0] > 0 == rainy[1] and sunny[1] > 0 == sunny[0]


@pytest.mark.parametrize("ending", ["", "/embeddings"])
def test_azure_keeps_its_address_and_gets_its_header(cache, ending):
    with serving(vectors_for) as (url, seen):
        embed(["1"], TextEncoder("m", f"{url}/openai/deployments/d{ending}?api-version=1"), cache)
    assert seen[0].path == "/openai/deployments/d/embeddings?api-version=1"
    assert seen[0].headers["api-key"] == "secret" and "authorization" not in seen[0].headers


@pytest.mark.parametrize("status", [200, 400, 401, 429, 503])
def test_the_servers_own_reason_is_shown_without_the_key(cache, status):
    reply = status, {}, b'{"error": {"message": "No credit for secret"}}'
    with serving(lambda _: reply) as (url, _), pytest.raises(HlqError) as raised:
        embed(["a", "b"], TextEncoder("m", url), cache)
    assert "No credit for [key]" in str(raised.value)
    assert isinstance(raised.value, Unavailable) == (status in (429, 503))


def test_a_private_authority_needs_one_setting(cache, tmp_path, monkeypatch):
    with serving_tls(b'{"data": [{"embedding": [0, 2]}]}', tmp_path / "ca.pem") as url:
        with pytest.raises(HlqError, match=r"certificate was rejected.*SSL_CERT_FILE") as raised:
            embed(["a"], TextEncoder("m", url), cache)
        assert not isinstance(raised.value, Unavailable), "trying again cannot help"
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert embed(["a"], TextEncoder("m", url), cache).vectors.tolist() == [[0, 1]]


def test_half_a_surrogate_pair_is_not_sent(cache):
    with serving(lambda request: vectors_for(request, lambda _: [1])) as (url, seen):
        assert not embed(["sad \ud83d"], TextEncoder("m", url), cache).problems
    assert texts_in(seen[0]) == ["sad ?"]
