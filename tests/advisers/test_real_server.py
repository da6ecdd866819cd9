"""The protocol, against `transformers serve` on loopback with a very small model."""

import shutil
import sysconfig

import pytest

from hlq_ls_plugin.advisers.chat import Chat
from hlq_ls_plugin.advisers.prompt import Item, Prompt
from hlq_ls_plugin.demo.projects import choices_config
from hlq_ls_plugin.demo.servers import free_port, serving
from hlq_ls_plugin.forms.config import parse_form

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CONFIG = choices_config("Text", "text", ["music", "weather"])
EXAMPLES = {"play a song": "music", "will it rain": "weather", "is it cold": "weather"}


@pytest.mark.slow
def test_a_real_server_s_reply_becomes_a_label(tmp_path):
    port, prompt = free_port(), Prompt(parse_form(CONFIG), CONFIG, "", [], None)
    url = f"http://127.0.0.1:{port}"
    program = shutil.which("transformers", path=sysconfig.get_path("scripts"))
    command = [program, "serve", MODEL, "--host=127.0.0.1", f"--port={port}", "--dtype=float32"]
    examples = [Item(0, {"text": text}, label) for text, label in EXAMPLES.items()]
    messages = prompt.messages(Item(1, {"text": "play some jazz"}), examples)
    with serving(command, {}, url, tmp_path / "server.log"):
        reply = Chat(f"{url}/v1", MODEL).reply(messages, prompt.replies.schema({}))
    assert prompt.replies.label_in(reply.text, {}) in EXAMPLES.values(), reply
    assert 100 < reply.tokens < 400
