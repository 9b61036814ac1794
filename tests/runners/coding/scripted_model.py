"""A scripted model, in the two streamed formats that Claude Code and Codex speak.

A script is a list of steps, chosen by a phrase in the newest prompt. Each tool result since that
prompt moves it on by one step.
"""

import json
from dataclasses import dataclass, field
from itertools import count

from tests.support.webhooks import Answer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
ids = count()


@dataclass
class Say:
    text: str


@dataclass
class Shell:
    command: str
    more: dict = field(default_factory=dict)


@dataclass
class Write:
    path: str
    line: str


@dataclass
class Tool:
    """One of Wakeful's."""

    name: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Refuse:
    status: int


@dataclass
class UsageLimit:
    resets_at: int


@dataclass
class Request:
    """What the model was sent, for a phrase that has a script."""

    phrase: str
    text: str
    results: list[str]
    tools: list[str]


class ScriptedModel:
    def __init__(self):
        self.scripts, self.requests = {}, []

    def on(self, phrase, *steps):
        self.scripts[phrase] = steps

    def asked(self, phrase):
        return [request for request in self.requests if request.phrase == phrase]

    def __call__(self, call):
        if call.method == "GET":
            return Answer(426)  # Codex tries a WebSocket first.
        if "count_tokens" in call.path:
            return Answer(200, {"input_tokens": 10})
        body = call.json
        dialect = Anthropic() if "/messages" in call.path else OpenAI()
        phrase, results = None, []
        for prompt, result in dialect.turns(body):
            message = (prompt or "").rpartition("## Message\n")[2].partition("\n")[0]
            if found := [each for each in self.scripts if message.endswith(each)]:
                phrase, results = found[0], []
            elif result is not None:
                results.append(json.dumps(result))
        if not phrase:
            return dialect.answer(Say("There is no script for that."))
        tools = [tool.get("name") for tool in body.get("tools", [])]
        self.requests.append(Request(phrase, call.body.decode(), results, tools))
        steps = self.scripts[phrase]
        return dialect.answer(steps[min(len(results), len(steps) - 1)])


class Anthropic:
    def turns(self, body):
        for message in body["messages"]:
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if message["role"] == "user":
                    yield block.get("text"), block.get("content")

    def answer(self, step):
        match step:
            case Say(text):
                return self.stream({"type": "text", "text": ""}, type="text_delta", text=text)
            case Shell(command):
                return self.use("Bash", {"command": command})
            case Write(path, line):
                return self.use("Write", {"file_path": path, "content": f"{line}\n"})
            case Tool(name, arguments):
                return self.use(f"mcp__wakeful__{name}", arguments)
            case Refuse(status):
                return Answer(status, {"type": "error", "error": {"message": "Scripted"}})
            case UsageLimit(resets_at):
                facts = {"status": "rejected", "reset": resets_at}
                facts |= {"representative-claim": "five_hour"}
                headers = {f"anthropic-ratelimit-unified-{n}": value for n, value in facts.items()}
                error = {"type": "rate_limit_error", "message": "Scripted"}
                return Answer(429, {"type": "error", "error": error}, headers)

    def use(self, name, arguments):
        block = {"type": "tool_use", "id": f"toolu_{next(ids)}", "name": name, "input": {}}
        return self.stream(block, type="input_json_delta", partial_json=json.dumps(arguments))

    def stream(self, block, **delta):
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        message = {"id": f"msg_{next(ids)}", "role": "assistant", "model": "claude-sonnet-4-5"}
        stop = {"stop_reason": "end_turn" if block["type"] == "text" else "tool_use"}
        return events(
            {"type": "message_start", "message": message | {"content": [], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        )


class OpenAI:
    def turns(self, body):
        for item in body["input"]:
            if item.get("role") == "user":
                yield from ((part.get("text"), None) for part in item["content"])
            else:
                yield None, item.get("output")

    def answer(self, step):
        match step:
            case Say(text):
                content = [{"type": "output_text", "text": text}]
                return self.stream(type="message", role="assistant", content=content)
            case Shell(command, more):
                return self.use("exec_command", {"cmd": command, **more})
            case Write(path, line):
                patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
                return self.use("apply_patch", patch)
            case Tool(name, arguments):
                return self.use(f"mcp__wakeful__{name}", arguments)
            case Refuse(status):
                return Answer(status, {"error": {"message": "Scripted"}})
            case UsageLimit(resets_at):
                error = {"type": "usage_limit_reached", "resets_at": resets_at}
                return Answer(429, {"error": error})

    def use(self, name, arguments):
        """Codex offers one tool, which runs JavaScript that calls the others."""
        script = f"text(await tools.{name}({json.dumps(arguments)}))"
        call_id = f"call_{next(ids)}"
        return self.stream(type="custom_tool_call", name="exec", call_id=call_id, input=script)

    def stream(self, **item):
        usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
        usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
        response = {"id": f"resp_{next(ids)}"}
        return events(
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": response | {"usage": usage}},
        )


def events(*all_):
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in all_)
    return Answer(200, body.encode(), {"Content-Type": "text/event-stream"})
