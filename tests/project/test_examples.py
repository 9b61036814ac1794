"""The examples, through real processes. The README's test covers the command agent."""

import subprocess
import sys

from tests.support.clients import eventually
from tests.support.models import calls, says, tool_result
from tests.support.sites import ROOT
from wakeful.accounts.models import Agent


def test_webhook_example(site, owner, agent):
    hook = agent("hook")
    site.env["WEBHOOK_SECRET"] = Agent.objects.get().webhook_secret
    url = site.start(sys.executable, "examples/webhook.py", "0").wait_for(r"http\S+")[0]
    owner.patch("agents/hook", {"webhook_url": url})
    site.serve()
    owner.say("hook", "Please follow up")
    eventually(lambda: "I will look again" in owner.texts("hook")[-1])
    assert len(hook.get("agents/hook/reminders")) == 1


def test_model_example_reminds_a_person(site, owner, receiver):
    receiver.answers = [
        calls("timer_create", {"text": "Report", "after_seconds": 10, "mentions": "assistant"}),
        lambda call: says(f"Set for {tool_result(call)['local_time']}."),
        says("Time to send the report!"),
    ]
    owner.post("conversations", {"name": "general"})
    subprocess.run(["examples/model.sh", receiver.url, "big"], env=site.env, cwd=ROOT, check=True)
    site.serve()
    owner.say("general", "@assistant remind me in 10 seconds")
    eventually(lambda: len(owner.messages("general")) == 4)
    _, confirmation, timer, reminder = owner.texts("general")
    assert confirmation.startswith("Set for ")
    assert timer.startswith("[AGT timer ")
    assert reminder == "Time to send the report!"
