"""The figures for `tool_search` in docs/tools.md: python -m tests.tools.mcp.retrieval

It needs `botocore`, whose descriptions of AWS operations are the tools, and `tokenizers<1`.
The queries in queries.txt and their right answers are model-labelled.
"""

import asyncio
import gzip
import json
import os
import re
import statistics
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from tokenizers import Tokenizer

from tests.tools.mcp import many
from wakeful import Agent, Runtime
from wakeful.testing import ScriptedModel, say, use

TUNED_ON = 56
SERVICES = "s3 sqs sns lambda iam dynamodb kms logs route53 ecr secretsmanager cloudformation ecs cloudwatch events"


def plain(shape):
    return " ".join(re.sub(r"<[^>]+>", " ", shape.get("documentation", "")).split())


def aws_tools():
    data = Path(find_spec("botocore").origin).with_name("data")
    for service in SERVICES.split():
        api = json.loads(gzip.decompress(max((data / service).glob("*/service-2.json.gz")).read_bytes()))
        for name, operation in api["operations"].items():
            members = api["shapes"][operation["input"]["shape"]]["members"] if "input" in operation else {}
            properties = {key: {"type": "string", "description": plain(each)[:200]} for key, each in members.items()}
            schema = {"type": "object", "properties": properties}
            yield {"name": f"{service}_{name}", "description": plain(operation)[:1000], "inputSchema": schema}


async def main(root):
    tools = list(aws_tools())[:1000]
    (root / "tools.json").write_text(json.dumps(tools))
    many.configure(root, "tools.json")
    cases = [line.split(" | ") for line in Path(__file__).with_name("queries.txt").read_text().splitlines()]
    missing = {name for _, names in cases for name in names.split()} - {tool["name"] for tool in tools}
    assert len(tools) == 1000
    assert not missing, missing
    outcomes, took = [], []
    async with ScriptedModel() as model:
        options = {"providers": model.providers, "model": model.name, "state_dir": root / "state"}
        async with Runtime(project=root, agents=[Agent(name="lead")], **options) as runtime:
            for query, names in cases:
                model.script("lead", say("Ready."), use("tool_search", query=query), say("Done."))
                request = await runtime.chat("lead", "Hello.")
                began = time.perf_counter()
                await runtime.chat("lead", "Go.", session_id=request.session_id)
                took.append(1000 * (time.perf_counter() - began))
                right, call = {f"mcp__many__{name}" for name in names.split()}, model.calls[-1]
                found = re.findall(r"^- (\S+):", call.news, re.MULTILINE)
                outcomes.append([not right.isdisjoint(each) for each in (found[:1], call.tools, found)])
                if right.isdisjoint(call.tools):
                    print("not loaded:", query, found[:2])
    for label, part in (("Tuned on", outcomes[:TUNED_ON]), ("Held out", outcomes[TUNED_ON:])):
        first, loaded, named = map(sum, zip(*part, strict=True))
        print(f"{label}, {len(part)} queries: {first} first, {loaded} loaded, {named} loaded or named")
    print(f"A run with one search: {took[0]:.0f} ms with indexing, then {statistics.median(took):.1f} ms")
    for label, text in (("First request", json.dumps(model.calls[0].body["tools"])), ("All", json.dumps(tools))):
        print(
            label,
            len(text),
            "characters,",
            len(Tokenizer.from_pretrained("openai-community/gpt2").encode(text).ids),
            "tokens",
        )


if __name__ == "__main__":
    os.environ["WAKEFUL_TRUST_PROJECT"] = "1"
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder)))
