"""What a release promises, as lines that every later one must still give.

At a release: `python -m tests.contract.promises > tests/contract/releases/VERSION.txt`.
"""

import json
import sys
from pathlib import Path


def promises_in(folder):
    """Each subject, such as a route's request, with the set of what is promised about it."""
    api, promises = json.loads((folder / "openapi.json").read_text()), {}
    for path, methods in api["paths"].items():
        for method, route in methods.items():
            subject = f"{method.upper()} {path}"
            promises[subject] = {each["name"] for each in route.get("parameters", [])}
            promises[f"{subject} takes"] = set(_body(route.get("requestBody"), api, True))
            for status, answer in route["responses"].items():
                promises[f"{subject} gives {status}"] = set(_body(answer, api, False))
    for name, tool in json.loads((folder / "tools.json").read_text()).items():
        promises[f"tool {name}"] = {str(tool["group"]), *_facts(tool["arguments"], api, True, "")}
    for line in (folder / "commands.txt").read_text().splitlines():
        command, _, options = line.partition(" -")
        promises[command] = set(f"-{options}".split()) - {"-"}
    for line in (folder / "client.txt").read_text().splitlines():
        name, *takes = line.split()
        promises[f"client {name}"] = set(takes)
    return promises


def broken(promised, present):
    """The promises that no longer hold. A body may come to require fewer of its fields."""
    required = dict(map(_required, present))
    kept = {
        fact
        for fact in promised
        for name, fields in [_required(fact)]
        if name in required and required[name] <= fields
    }
    return promised - kept


def _required(fact):
    name, marker, fields = fact.partition(":requires=")
    return name + marker, set(fields.split(",")) - {""}


def _body(body, api, is_input):
    schema = (body or {}).get("content", {}).get("application/json", {}).get("schema")
    return _facts(schema, api, is_input, "") if schema else ()


def _facts(schema, api, is_input, name):
    if "$ref" in schema:
        schema = api["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    for each in (*schema.get("allOf", ()), *schema.get("oneOf", ())):
        yield from _facts(each, api, is_input, name)
    if "type" in schema:
        yield f"{name}:{schema['type']}"
    yield from (f"{name}={value}" for value in schema.get("enum", ()))
    if is_input:
        yield from (
            f"{name}:{limit}={schema[limit]}" for limit in ("minimum", "maximum") if limit in schema
        )
    if schema.get("nullable", False) == is_input:
        yield f"{name}:{'nullable' if is_input else 'never-null'}"
    if "items" in schema:
        yield from _facts(schema["items"], api, is_input, f"{name}[]")
    required = schema.get("required", ())
    if is_input and "properties" in schema:
        yield f"{name}:requires={','.join(sorted(required))}"
    for key, each in schema.get("properties", {}).items():
        yield from _facts(each, api, is_input, f"{name}.{key}".lstrip("."))


if __name__ == "__main__":
    found = promises_in(Path(sys.argv[1] if sys.argv[1:] else Path(__file__).parent))
    for subject, facts in sorted(found.items()):
        print(subject, "|", *sorted(facts))
