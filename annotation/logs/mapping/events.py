"""The flat form into which every vendor's messages are read."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any


class EventKind(StrEnum):
    USER = "user"
    BOT = "bot"
    SYSTEM = "system"
    CALL = "call"
    RESULT = "result"
    REASONING = "reasoning"
    REFUSAL = "refusal"
    RESTART = "restart"
    UNKNOWN = ""


@dataclass(frozen=True, slots=True)
class Event:
    kind: EventKind
    text: str = ""  # for a call, its arguments
    name: str = ""  # of the tool, or of an unknown speaker
    call_id: str = ""
    attributes: dict[str, Any] = field(default_factory=dict)  # the message's other keys
