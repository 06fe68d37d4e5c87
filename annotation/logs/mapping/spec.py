"""What each column of a file means."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from annotation.logs.paths import parse_condition

POSITION, QUERY = "position", "query"  # values of `Mapping.join_on` that are no paths
ALL_TURNS, LAST_TURN = "all", "last"
DAY_FIRST, MONTH_FIRST = "dmy", "mdy"

ROW_FIELDS = (
    *("query", "id", "count", "context", "system", "conversation", "time"),
    *("expected", "expected_slots", "fold", "reference"),
)
# The field of `Mapping` that holds each field of `OutputPaths`, by model name.
MODEL_FIELDS = {
    "path": "models",
    "slots": "slots",
    "confidence": "confidences",
    "ranking": "rankings",
    "reply": "replies",
    "passages": "passages",
    "error": "errors",
    "platform": "platforms",
}
ORDERED_FIELDS = ("models", "scores", "metadata", "joined")
DERIVED_FIELDS = ("metadata", "joined", "own_history")  # set by inference, never by the user


@dataclass(frozen=True)
class OutputPaths:
    """Where one model's output is. With a `platform`, `path` leads to that platform's response."""

    path: str = ""
    slots: str = ""
    confidence: str = ""
    ranking: str = ""
    reply: str = ""
    passages: str = ""
    error: str = ""
    platform: str = ""

    @property
    def is_set(self) -> bool:
        return bool(self.path or self.ranking or self.reply or self.slots or self.platform)

    @property
    def paths(self) -> list[str]:
        return [path for part, path in vars(self).items() if path and part != "platform"]


@dataclass
class Mapping:
    """Field paths, and how to read them. None asks for inference; "" says that there is none."""

    query: str | None = None
    id: str | None = None
    count: str | None = None
    context: str | None = None
    system: str | None = None
    conversation: str | None = None
    time: str | None = None
    expected: str | None = None
    expected_slots: str | None = None
    fold: str | None = None
    reference: str | None = None
    scores: dict[str, str] = field(default_factory=dict)
    drop: list[str] = field(default_factory=list)

    # By model name.
    models: dict[str, str] = field(default_factory=dict)
    slots: dict[str, str] = field(default_factory=dict)
    confidences: dict[str, str] = field(default_factory=dict)
    rankings: dict[str, str] = field(default_factory=dict)
    replies: dict[str, str] = field(default_factory=dict)
    passages: dict[str, str] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    platforms: dict[str, str] = field(default_factory=dict)
    output_types: dict[str, str] = field(default_factory=dict)
    output_type: str = ""  # of the models that `output_types` does not name
    exact: bool = False  # infer no model, part of a model, score or filter

    records: str | None = None  # the path of the nested records
    messages: str | None = None  # the path of a conversation's messages
    turns: str = ""  # ALL_TURNS or LAST_TURN

    threshold: float | None = None
    unparsed: list[str] = field(default_factory=list)
    intents: list[str] = field(default_factory=list)  # ordinary intents that look like "unparsed"
    skip: list[str] = field(default_factory=list)  # conditions on rows to leave out
    slot_keys: list[str] = field(default_factory=list)  # of a slot's name, value and text
    join_on: str = ""  # POSITION, QUERY or a path
    date_order: str = ""  # DAY_FIRST or MONTH_FIRST
    time_zone: str = ""  # of times without an offset; by default the site's
    encoding: str = ""
    sheet: str = ""

    metadata: dict[str, str] = field(default_factory=dict)
    joined: dict[str, str] = field(default_factory=dict)  # model name: layout of its file
    own_history: bool = False  # each model's context has its own earlier replies

    def get_output(self, model: str) -> OutputPaths:
        return OutputPaths(
            **{part: getattr(self, name).get(model, "") for part, name in MODEL_FIELDS.items()}
        )

    def set_output(self, model: str, output: OutputPaths) -> None:
        for part, name in MODEL_FIELDS.items():
            if (path := getattr(output, part)) or part == "path":
                getattr(self, name)[model] = path
            else:
                getattr(self, name).pop(model, None)

    def rename_models(self, new_names: dict[str, str]) -> None:
        for name in (*MODEL_FIELDS.values(), "output_types", "joined"):
            setattr(self, name, {new_names.get(k, k): v for k, v in getattr(self, name).items()})

    def get_row_paths(self) -> list[str]:
        paths = [getattr(self, name) for name in ROW_FIELDS]
        return [path for path in (*paths, *self.scores.values()) if path]

    def get_filter_paths(self) -> list[str]:
        return [condition.path for text in self.skip if (condition := parse_condition(text))]

    def to_json(self) -> dict[str, Any]:
        # PostgreSQL reorders the keys of a JSON object, so ordered fields are lists of pairs.
        return asdict(self) | {name: [*getattr(self, name).items()] for name in ORDERED_FIELDS}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Mapping:
        ordered: dict[str, Any] = {name: dict(data.get(name, ())) for name in ORDERED_FIELDS}
        return cls(**data | ordered)


INPUT_FIELDS = tuple(field.name for field in fields(Mapping) if field.name not in DERIVED_FIELDS)
