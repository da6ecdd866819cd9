"""A stand-in for an LLM's endpoint, which replays given answers and injects faults."""

import json


def completion(content, logprobs=None, tokens=100):
    choice = {"message": {"role": "assistant", "content": content}}
    if logprobs:
        choice["logprobs"] = {"content": [{"token": "x", "logprob": each} for each in logprobs]}
    return 200, {}, json.dumps({"choices": [choice], "usage": {"total_tokens": tokens}}).encode()


def task_in(request):
    """The fields of the task that a request asks about."""
    content = json.loads(request.body)["messages"][-1]["content"]
    return json.loads(content if isinstance(content, str) else content[0]["text"])
