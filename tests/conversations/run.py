#!/usr/bin/env python3
"""Holds the conversations of conversations.json through one language's client. README.md explains them."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import program
from program import HERE, Program
from servers import ZEDLINE, Cluster, Ring, Single, Tls, Unix, eventually
from steps import Compiler, Json, to_bytes

SERVERS: dict[str, type[Single | Cluster]] = {"single": Single, "cluster": Cluster}
TRANSPORTS: dict[str, type[Single]] = {"tls": Tls, "unix": Unix, "ring": Ring}
# These need a proxy that can read the requests.
TRAPS = ("hang_up_after", "fall_silent_after", "be_loading_for")


def matches(expected: Any, actual: Any) -> bool:
    match expected:
        case {"any": True}:
            return not isinstance(actual, dict)
        case {"error": name}:
            return isinstance(actual, dict) and actual["error"] == name
        case {"between": [low, high]}:
            return isinstance(actual, int | float) and low <= actual <= high
        case {"contains": text}:
            return text in str(actual)
        case {"unordered": items}:
            is_whole = isinstance(actual, list) and len(actual) == len(items)
            return is_whole and all(any(matches(item, each) for each in actual) for item in items)
        case list():
            is_whole = isinstance(actual, list) and len(actual) == len(expected)
            return is_whole and all(map(matches, expected, actual))
        case str() | {"hex": _} if isinstance(actual, bytes):
            return to_bytes(expected) == actual
        case "inf" | "-inf":
            return bool(float(expected) == actual)
        case False:
            return actual is False or actual is None
        case _:
            return isinstance(expected, bool) == isinstance(actual, bool) and bool(expected == actual)


def check(step: Json, actual: Any) -> None:
    expected = step.get("expect", {"any": True})
    assert matches(expected, actual), f"{json.dumps(step)}\n  gave {str(actual)[:2000]}"


def act(step: Json, server: Single | Cluster) -> None:
    """A step of the driver's own."""
    if "do" in step:
        action, *arguments = step["do"]
        getattr(server, action)(*arguments)
    elif "until" in step:
        eventually(json.dumps(step), lambda: matches(step["until"], server.run(*step["other"])))
    else:
        check(step, server.run(*step["other"]))


def urls(connect: Json, server: Single | Cluster) -> list[str]:
    chosen = server.urls()[: connect.get("seeds")]
    if isinstance(server, Cluster) and "shard" in connect:
        return [server.primary_url(connect["shard"], is_local=connect.get("local", False)), *chosen]
    return chosen


def hold(conversation: Json, client: Program, server: Single | Cluster) -> None:
    server.reset()
    for step in conversation["steps"]:
        if step["number"] is None:
            act(step, server)
            continue
        client.start(step["number"], urls(step["connect"], server) if "connect" in step else [])
        for other in step.get("meanwhile", []):
            act(other, server)
        check(step, client.outcome())


def load(only: str, skip: str | None, compiler: Compiler) -> list[Json]:
    conversations: list[Json] = json.loads((HERE / "conversations.json").read_text())
    for each in conversations:
        each["name"] = f"{each.setdefault('server', 'single')}: {each['name']}"
    chosen = [each for each in conversations if re.search(only, each["name"])]
    chosen = [each for each in chosen if skip is None or not re.search(skip, each["name"])]
    for each in chosen:
        if "connect" not in each["steps"][0]:
            each["steps"].insert(0, {"connect": {}})
        for step in each["steps"]:
            step["number"] = compiler.number(step)
    return chosen


def over(transport: str, conversations: list[Json]) -> list[Json]:
    """Copies of the conversations with one server that can be held over another transport."""
    return [
        {**each, "server": transport, "name": each["name"].replace("single", transport, 1)}
        for each in conversations
        if each["server"] == "single" and not any(step.get("do", [""])[0] in TRAPS for step in each["steps"])
    ]


def generate(language: str, out: Path) -> Path:
    subprocess.run([ZEDLINE, "codegen", "--lang", language, "--out", out], check=True)
    return out


def hold_all(conversations: list[Json], built: Path, variants: list[list[str]]) -> int:
    """Returns the number of failures."""
    failures = 0
    for kind, start in {**SERVERS, **TRANSPORTS}.items():
        chosen = [each for each in conversations if each["server"] == kind]
        if not chosen:
            continue
        with ExitStack() as stack:
            server = start(Path(stack.enter_context(tempfile.TemporaryDirectory()), kind), stack)
            for arguments in variants:
                client = Program(built, arguments)
                stack.callback(client.close)
                for conversation in chosen:
                    try:
                        hold(conversation, client, server)
                        print("ok    ", *arguments, conversation["name"], flush=True)
                    except AssertionError as failure:
                        print("FAILED", *arguments, f"{conversation['name']}\n  {failure}", flush=True)
                        failures += 1
                        client = Program(built, arguments)
                        stack.callback(client.close)
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("language", choices=[each.parent.name for each in HERE.glob("*/build.sh")])
    parser.add_argument("variants", nargs="*", help="run the program once with each of these as its argument")
    parser.add_argument("--also", nargs="+", default=[], choices=TRANSPORTS, help="transports besides TCP")
    parser.add_argument("--only", default="", metavar="REGEX", help="the conversations to hold")
    parser.add_argument("--skip", metavar="REGEX", help="the conversations to leave out")
    parser.add_argument("--client", type=Path, metavar="DIR", help="a client that is already generated")
    parser.add_argument("--model", type=Path, metavar="FILE", help="the model that it was generated from")
    parser.add_argument("--build-in", type=Path, metavar="DIR", help="keep the test program here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        model_file = options.model or generate("model", work / "model") / "zedline_sbe/zedline.json"
        model, built = json.loads(model_file.read_text()), (options.build_in or work / "build").resolve()
        compiler = Compiler(model)
        conversations = load(options.only, options.skip, compiler)
        conversations += [each for transport in options.also for each in over(transport, conversations)]
        client = options.client or generate(options.language, work / "client")
        program.build(options.language, model, compiler.steps, client.resolve(), built)
        failures = hold_all(conversations, built, [[each] for each in options.variants] or [[]])
    if failures or not conversations:
        sys.exit(f"{failures} failed, of {len(conversations)} conversations")


if __name__ == "__main__":
    main()
