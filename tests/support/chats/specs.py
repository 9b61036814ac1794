"""Checks requests against each service's published types, by compiling them as TypeScript."""

import json
import subprocess

from wakeful.bridges.slack.service import MANIFEST

HEAD = """\
import type { ApiMethods } from "@grammyjs/types";
import type { WebClient } from "@slack/web-api";
declare const telegram: ApiMethods<never>;
declare const slack: WebClient;
"""


def faults_of(requests, modules, folder):
    manifest = "slack", "apps.manifest.validate", {"manifest": json.loads(MANIFEST.read_text())}
    calls = {
        f"{service}.{method}({json.dumps(arguments) if arguments else ''});"
        for service, method, arguments in [manifest, *requests]
    }
    (folder / "node_modules").symlink_to(modules)
    (folder / "requests.ts").write_text(HEAD + "\n".join(sorted(calls)))
    options = "--strict --noEmit --skipLibCheck --module node16 --pretty --types node"
    command = [f"{modules}/.bin/tsc", *options.split(), "requests.ts"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    return done.stdout + done.stderr if done.returncode else ""
