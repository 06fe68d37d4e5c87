"""What a model returned for one row, and when two outputs are equal.

Each class defines `get_key`; `==`, `hash()` and `get_hash` all derive from it. `to_json` omits
fields that have their default value.
"""

import json
import math
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Self

from annotation.outputs.hashing import dump_canonical_json, hash_json
from annotation.outputs.json_text import encode_text

type JSONObject = dict[str, Any]


class OutputType(StrEnum):
    PARSE = "parse"
    REPLY = "reply"
    RESULTS = "results"


class OutputStatus(StrEnum):
    OK = "ok"
    UNPARSED = "unparsed"  # the model declined, or returned nothing
    FAILED = "failed"  # the model was asked, and there is no usable answer
    NOT_ASKED = "not_asked"


def omit_empty(**fields: object) -> JSONObject:
    return {name: value for name, value in fields.items() if value}


@dataclass(frozen=True, order=True, slots=True)
class Slot:
    name: str
    value: str
    text: str = ""  # the span of the query; defaults to `value`

    def __post_init__(self) -> None:
        if not self.text:
            object.__setattr__(self, "text", self.value)

    def to_text(self) -> str:
        return f"{self.name}={self.value}"


@dataclass(frozen=True, slots=True)
class Candidate:
    intent: str
    score: float | None = None


@dataclass(frozen=True, slots=True)
class ToolCall:
    name: str
    arguments: str = "{}"  # canonical JSON, or the model's text if that is not valid JSON
    result: str | None = None
    preamble: str = ""  # the text that the model emitted before the call

    def __post_init__(self) -> None:
        with suppress(ValueError, RecursionError):
            canonical = dump_canonical_json(_load_json(self.arguments or "{}"))
            object.__setattr__(self, "arguments", canonical)

    def parse_arguments(self) -> JSONObject | str:
        """Return the arguments as a dict, or as text if they are not a JSON object."""
        with suppress(ValueError, RecursionError):
            if isinstance(arguments := _load_json(self.arguments), dict):
                return arguments
        return self.arguments

    def to_text(self) -> str:
        arguments = self.parse_arguments()
        if isinstance(arguments, dict):
            arguments = ", ".join(f"{key}={encode_text(value)}" for key, value in arguments.items())
        return f"{self.name}({arguments})"

    def to_json(self) -> JSONObject:
        result = {} if self.result is None else {"result": self.result}
        call = {"name": self.name, "arguments": self.parse_arguments()}
        return call | result | omit_empty(preamble=self.preamble)

    @classmethod
    def from_json(cls, data: JSONObject) -> Self:
        result = data.get("result")
        return cls(
            encode_text(data.get("name")),
            encode_text(data.get("arguments")),
            None if result is None else encode_text(result),
            encode_text(data.get("preamble")),
        )


@dataclass(frozen=True, slots=True)
class Document:
    """A retrieved passage, or an entry of a result list."""

    text: str = ""
    title: str = ""
    url: str = ""

    def to_text(self) -> str:
        return " | ".join(filter(None, (self.title, self.text, self.url)))

    def to_json(self) -> JSONObject:
        return omit_empty(title=self.title, text=self.text, url=self.url)

    @classmethod
    def from_json(cls, data: JSONObject) -> Self:
        return cls(*(encode_text(data.get(key)) for key in ("text", "title", "url")))


class BaseOutput:
    __slots__ = ()

    @property
    def status(self) -> OutputStatus:
        raise NotImplementedError

    @property
    def is_answered(self) -> bool:
        return self.status in (OutputStatus.OK, OutputStatus.UNPARSED)

    def get_key(self) -> list[Any]:
        """Return the JSON value that identifies this output among all outputs."""
        return [self.status]

    def get_hash(self) -> str:
        return hash_json(self.get_key())

    def to_text(self) -> str:
        return ""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BaseOutput) and self.get_hash() == other.get_hash()

    def __hash__(self) -> int:
        return hash(self.get_hash())


@dataclass(frozen=True, eq=False, slots=True)
class Parse(BaseOutput):
    """An intent and its slots. Slot order, spans, `reply` and `ranking` do not affect equality."""

    type: ClassVar = OutputType.PARSE

    intent: str = ""
    slots: tuple[Slot, ...] = ()
    reply: str = ""
    ranking: tuple[Candidate, ...] = ()  # best first, before any threshold

    @property
    def status(self) -> OutputStatus:
        return OutputStatus.OK if self.intent else OutputStatus.UNPARSED

    @property
    def confidence(self) -> float | None:
        return self.ranking[0].score if self.ranking else None

    def get_key(self) -> list[Any]:
        return [self.type, self.intent, sorted([slot.name, slot.value] for slot in self.slots)]

    def to_reply(self) -> Reply:
        return Reply(self.reply or self.intent)

    def to_text(self) -> str:
        slots = ", ".join(slot.to_text() for slot in self.slots)
        return f"{self.intent}({slots})" if slots else self.intent

    def to_json(self) -> JSONObject:
        slots = [{"name": slot.name, "value": slot.value, "text": slot.text} for slot in self.slots]
        ranking = [{"intent": entry.intent, "score": entry.score} for entry in self.ranking]
        optional = omit_empty(reply=self.reply, ranking=ranking)
        return {"intent": self.intent, "slots": slots} | optional

    @classmethod
    def from_json(cls, data: JSONObject) -> Self:
        slots = data.get("slots") or ()
        return cls(
            data["intent"],
            tuple(Slot(slot["name"], slot["value"], slot.get("text") or "") for slot in slots),
            data.get("reply") or "",
            tuple(Candidate(**entry) for entry in data.get("ranking") or ()),
        )


@dataclass(frozen=True, eq=False, slots=True)
class Reply(BaseOutput):
    """Text and the evidence that led to it. Only `reasoning` does not affect equality."""

    type: ClassVar = OutputType.REPLY

    text: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    passages: tuple[Document, ...] = ()
    refusal: bool = False
    reasoning: str = ""
    truncated: bool = False  # generation stopped at the token limit

    @property
    def status(self) -> OutputStatus:
        return OutputStatus.OK if self.text or self.tool_calls else OutputStatus.UNPARSED

    def get_key(self) -> list[Any]:
        return [self.type, self.text, self.get_evidence()]

    def get_evidence(self) -> JSONObject:
        """Return the fields other than `text` that affect equality."""
        return omit_empty(
            tool_calls=[call.to_json() for call in self.tool_calls],
            passages=[passage.to_json() for passage in self.passages],
            refusal=self.refusal,
            truncated=self.truncated,
        )

    def to_text(self) -> str:
        calls = [text for call in self.tool_calls for text in (call.preamble, call.to_text())]
        return "\n".join(filter(None, [*calls, self.text]))

    def to_json(self) -> JSONObject:
        return {"reply": self.text} | self.get_evidence() | omit_empty(reasoning=self.reasoning)

    @classmethod
    def from_json(cls, data: JSONObject) -> Self:
        return cls(
            encode_text(data["reply"]),
            tuple(map(ToolCall.from_json, data.get("tool_calls") or ())),
            tuple(map(Document.from_json, data.get("passages") or ())),
            bool(data.get("refusal")),
            encode_text(data.get("reasoning")),
            bool(data.get("truncated")),
        )


@dataclass(frozen=True, eq=False, slots=True)
class ResultList(BaseOutput):
    """Ranked entries. Their order affects equality."""

    type: ClassVar = OutputType.RESULTS

    entries: tuple[Document, ...] = ()

    @property
    def status(self) -> OutputStatus:
        return OutputStatus.OK if self.entries else OutputStatus.UNPARSED

    def get_key(self) -> list[Any]:
        return [self.type, self.to_json()]

    def to_text(self) -> str:
        return "\n".join(f"{rank}. {entry.to_text()}" for rank, entry in enumerate(self.entries, 1))

    def to_json(self) -> JSONObject:
        return {"results": [entry.to_json() for entry in self.entries]}

    @classmethod
    def from_json(cls, data: JSONObject) -> Self:
        return cls(tuple(map(Document.from_json, data["results"])))


@dataclass(frozen=True, eq=False, slots=True)
class Failed(BaseOutput):
    reason: str = ""

    @property
    def status(self) -> OutputStatus:
        return OutputStatus.FAILED

    def to_json(self) -> JSONObject:
        return {"missing": True} | omit_empty(error=self.reason)


@dataclass(frozen=True, eq=False, slots=True)
class NotAsked(BaseOutput):
    @property
    def status(self) -> OutputStatus:
        return OutputStatus.NOT_ASKED

    def to_json(self) -> JSONObject:
        return {"missing": True, "asked": False}


type AnsweredOutput = Parse | Reply | ResultList
type Output = AnsweredOutput | Failed | NotAsked


def _load_json(text: str) -> object:
    """Raise ValueError for NaN and infinity too, which a database's JSON column refuses."""

    def parse_finite(number: str) -> float:
        if not math.isfinite(value := float(number)):
            raise ValueError(f"Expected a finite number; got {number}.")
        return value

    return json.loads(text, parse_float=parse_finite, parse_constant=parse_finite)
