"""Answers that make a Receiver play an OpenAI-compatible endpoint."""

import json

from tests.support.webhooks import Answer


def completion(**message):
    choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", **message}}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100}
    return Answer(200, {"object": "chat.completion", "choices": [choice], "usage": usage})


def says(content):
    return completion(content=content if isinstance(content, str) else json.dumps(content))


def calls(name, arguments):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"id": "call_1", "type": "function", "function": {"name": name, "arguments": text}}
    return completion(content=None, tool_calls=[call])


def tool_result(call):
    return json.loads(call.json["messages"][-1]["content"])
