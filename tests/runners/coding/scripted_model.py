"""A scripted model, in the streamed formats of Anthropic, OpenAI and Gemini.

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
    model: str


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
        dialect = OpenCode() if "opencode" in call.headers.get("User-Agent", "") else dialect
        dialect = Gemini() if "/models/" in call.path else dialect
        if not (body.get("tools") or type(dialect) in (Anthropic, OpenAI)):
            return dialect.aside(call.path)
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
        model = body.get("model") or call.path.rpartition("/")[2].partition(":")[0]
        self.requests.append(Request(phrase, call.body.decode(), results, tools, model))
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


class OpenCode(Anthropic):
    """It speaks Anthropic's format, and has tools of its own."""

    def aside(self, path):
        return self.answer(Say("A title"))

    def answer(self, step):
        match step:
            case Shell(command):
                return self.use("bash", {"command": command, "description": f"Step {next(ids)}"})
            case Write(path, line):
                return self.use("write", {"filePath": path, "content": f"{line}\n"})
            case Tool(name, arguments):
                return self.use(f"wakeful_{name}", arguments)
            case UsageLimit():
                error = {"type": "rate_limit_error", "message": "You exceed your rate limit."}
                return Answer(429, {"type": "error", "error": error}, {"retry-after-ms": 1})
        return super().answer(step)


class Gemini:
    def turns(self, body):
        for content in body["contents"]:
            for part in content["parts"] if content["role"] == "user" else ():
                yield part.get("text"), part.get("functionResponse")

    def aside(self, path):
        """Gemini CLI asks a small model which other to use, who speaks next, and for summaries."""
        answer = self.stream({"text": '{"next_speaker": "user", "reasoning": ""}'})
        return answer if "stream" in path else Answer(200, json.loads(answer.body[6:]))

    def answer(self, step):
        match step:
            case Say(text):
                return self.stream({"text": text})
            case Shell(command):
                return self.use("run_shell_command", command=command, description=f"{next(ids)}")
            case Write(path, line):
                return self.use("write_file", file_path=path, content=f"{line}\n")
            case Tool(name, arguments):
                return self.use(f"mcp_wakeful_{name}", **arguments)
            case Refuse(status):
                return Answer(status, {"error": {"code": status, "message": "Scripted"}})
            case UsageLimit():
                spent = {"@type": "type.googleapis.com/google.rpc.QuotaFailure"}
                spent["violations"] = [{"quotaId": "RequestsPerDay"}]
                return Answer(429, {"error": {"code": 429, "message": "Spent", "details": [spent]}})

    def use(self, name, /, **arguments):
        return self.stream({"functionCall": {"name": name, "args": arguments}})

    def stream(self, part):
        usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        body = f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage})}\n\n"
        return Answer(200, body.encode(), {"Content-Type": "text/event-stream"})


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
