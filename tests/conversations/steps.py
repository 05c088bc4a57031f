"""Turns a conversation's steps into what a template needs: methods of the model, and typed values."""

import json
from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]

PASSWORD = "secret"
URL_CHOICES = ("seeds", "local", "shard")
OPERATIONS = ("connect", "shard", "call", "pipeline", "watch", "transaction", "listen", "next")


@dataclass
class Value:
    """An argument, or a part of one."""

    name: str
    """The member's name; empty for an item of a list."""
    type: Json
    """Its type in the model."""
    value: Any
    """None, a bool, an int, a float, bytes, an enum value's name, or the `Value`s of a list or record."""
    given: bool
    """Whether the conversation states it. Otherwise it is the default, which the client should supply."""


@dataclass
class Call:
    """One request with its arguments."""

    request: Json
    method: Json
    """The request's method that the arguments select."""
    arguments: list[Value]
    """The method's required parameters, in order."""
    options: list[Value]
    """The method's options that are given."""
    members: list[Value]
    """Every member of the request."""


@dataclass
class Step:
    """What a test program does when it reads this step's number. README.md has each `op`'s fields."""

    op: str
    calls: list[Call] = field(default_factory=list)
    keys: list[bytes] = field(default_factory=list)
    watched: bool = False
    source: str = ""
    index: int = 0
    password: str = PASSWORD
    name: str = "conversation"
    timeout_ms: int = 60_000


def to_bytes(text: str | Json) -> bytes:
    return text.encode() if isinstance(text, str) else bytes.fromhex(text["hex"])


class Compiler:
    """Collects the distinct steps of all conversations."""

    def __init__(self, model: Json) -> None:
        self.steps: list[Step] = []
        self._numbers: dict[str, int] = {}
        self._requests = {request["message"]: request for request in model["requests"]}
        self._records = {record["name"]: record for record in model["records"]}

    def number(self, stated: Json) -> int | None:
        """The number of a step for the program; None for one of the driver's own."""
        op = next((op for op in OPERATIONS if op in stated), None)
        if op is None:
            return None
        key = json.dumps({name: part for name, part in stated.items() if name not in ("expect", "meanwhile")})
        if key not in self._numbers:
            self._numbers[key] = len(self.steps)
            self.steps.append(self._step(op, stated))
        return self._numbers[key]

    def _step(self, op: str, stated: Json) -> Step:
        match op:
            case "connect":
                return Step(op, **{name: it for name, it in stated[op].items() if name not in URL_CHOICES})
            case "call" | "listen":
                return Step(op, [self._call(stated[op], stated.get("with", {}))])
            case "shard":
                return Step(op, index=stated[op])
            case "watch":
                return Step(op, keys=[to_bytes(key) for key in stated[op]])
            case "next":
                return Step(op, source=stated[op], timeout_ms=stated.get("timeout_ms", Step.timeout_ms))
            case _:
                calls = [self._call(each["call"], each.get("with", {})) for each in stated[op]]
                return Step(op, calls, watched=stated.get("watched", False))

    def _call(self, name: str, given: Json) -> Call:
        request = self._requests[name]
        members = self._members(request["fields"] + request["groups"] + request["data"], given)
        by_name = {member.name: member for member in members}
        method = next(
            method
            for method in request["methods"]
            if all(_is_chosen(by_name[choice["name"]], choice["value"]) for choice in method["when"])
        )
        arguments = [self._value(each, given[each["name"]], given=True) for each in method["required"]]
        options = [by_name[each["name"]] for each in method["options"] if each["name"] in given]
        return Call(request, method, arguments, options, members)

    def _members(self, members: list[Json], given: Json) -> list[Value]:
        unknown = given.keys() - {member["name"] for member in members}
        missing = {member["name"] for member in members if member["default"] is None} - given.keys()
        if unknown or missing:
            raise ValueError(f"{given} has the unknown members {unknown}, and lacks {missing}")
        return [
            self._value(each, given[each["name"]], given=True)
            if each["name"] in given
            else self._value(each, _default(each["type"], each["default"]), given=False)
            for each in members
        ]

    def _value(self, member: Json, stated: Any, *, given: bool) -> Value:
        kind = member["type"]["kind"]
        value: Any
        if stated is None:
            value = None
        elif kind == "list":
            item = {"name": "", "type": member["type"]["item"]}
            value = [self._value(item, each, given=True) for each in stated]
        elif kind == "record":
            members = self._records[member["type"]["name"]]["members"]
            names = [each["name"] for each in members]
            by_name = stated if isinstance(stated, dict) else dict(zip(names, stated, strict=False))
            value = self._members(members, by_name)
        elif kind == "double" or (kind == "score" and isinstance(stated, str)):
            value = float(stated)
        else:
            value = to_bytes(stated) if kind == "bytes" else stated
        return Value(member["name"], member["type"], value, given)


def _default(type_: Json, spelled: str) -> Any:
    if type_["kind"] == "bytes":
        return spelled
    if spelled in ("null", "true", "false"):
        return {"null": None, "true": True, "false": False}[spelled]
    return int(spelled) if type_["kind"] == "integer" else spelled


def _is_chosen(argument: Value, spelled: str | None) -> bool:
    return (
        argument.value is not None if spelled is None else argument.value == _default(argument.type, spelled)
    )
