"""A model agent against llama.cpp's own server. So small a model proves the wire format only."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.request import Request, urlopen

import pytest

from tests.support.clients import eventually
from tests.support.models import tool_result
from tests.support.sites import free_port
from tests.support.webhooks import Answer

TEMPLATE = """
{%- if tools %}<|im_start|>system
Tools: {% for tool in tools %}{{ tool | tojson }}{% endfor %}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""

CALL = {"id": "1", "type": "function", "function": {"name": "list_reminders", "arguments": "{}"}}
EXAMPLE = [
    {"role": "user", "content": "owner: @bot list my reminders\n\n(It was run by hand.)"},
    {"role": "assistant", "content": "", "tool_calls": [CALL]},
]


@pytest.fixture
def llama():
    if not (folder := os.environ.get("LLAMA")):
        pytest.skip("needs llama.cpp and a model: run .ci/llama")
    port = free_port()
    command = [Path(folder, "server/bin/llama-server"), "-m", Path(folder, "model.gguf")]
    command += ["--port", str(port), "-c", "4096", "--offline", "--chat-template", TEMPLATE]

    def is_ready():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health") as answer:
            return answer.status == 200

    with subprocess.Popen([command[0], "--jinja", *command[1:]]) as server:
        try:
            eventually(is_ready)
            yield f"http://127.0.0.1:{port}/v1/chat/completions"
        finally:
            server.kill()


def test_model_agent_calls_a_tool(llama, dispatcher, owner, agent, alias, receiver):
    def pass_on(call):
        """The model would call nothing by itself, so its first answer must be a call."""
        is_first = len(receiver.calls) == 1
        forced = {"tool_choice": "required" if is_first else "none", "parallel_tool_calls": False}
        body = call.json | forced | {"temperature": 0, "max_tokens": 60}
        # llama.cpp allows text before a forced call, and this model needs examples to leave it out.
        body["messages"][1:1] = EXAMPLE * 3
        request = Request(llama, json.dumps(body).encode(), {"Content-Type": "application/json"})
        with urlopen(request) as answer:
            return Answer(200, json.load(answer))

    receiver.answers = [pass_on]
    agent("bot", model="default").remind(message="Tea", delay_seconds=3600)
    timer = owner.timer(
        "bot", text="@bot list my reminders", after_seconds=600, allowed_tools=["list_reminders"]
    )
    owner.steer(timer, "run")
    (run,) = eventually(lambda: [e for e in owner.get("executions") if e["finished_at"]])
    assert (run["status"], run["error"], run["input_tokens"] > 500) == ("succeeded", "", True)
    assert "Tea" in str(tool_result(receiver.calls[1]))
