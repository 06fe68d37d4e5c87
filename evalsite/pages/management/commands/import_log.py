import shlex
import signal
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from annotation.logs.errors import format_names
from annotation.logs.mapping import spec
from annotation.logs.mapping.platforms import PLATFORMS
from annotation.logs.mapping.spec import Mapping
from annotation.logs.models import Log
from annotation.outputs.types import OutputType
from evalsite.core import commands
from evalsite.core.errors import InputError
from evalsite.pages.imports.services import import_log

# Each table is keyed by the `Mapping` field, and holds the option, its metavar and its help.
PATH_OPTIONS = {
    "query": ("--query", "COL", "what the user said"),
    "id": ("--id", "COL", "the row's own id"),
    "count": ("--count", "COL", "how often the row occurred, in a deduplicated log"),
    "context": ("--context", "COL", "the earlier turns"),
    "system": ("--system", "COL", "the system prompt"),
    "conversation": ("--conversation", "COL", "a conversation's id: earlier rows are the context"),
    "time": ("--time", "COL", "when it was said"),
    "expected": ("--expected", "COL", "the right intent or parse"),
    "expected_slots": ("--expected-slots", "COL", "the right slots, in a column of their own"),
    "fold": ("--fold", "COL", "the fold of a cross-validation"),
    "reference": ("--reference", "COL", "a reference reply"),
    "records": ("--records", "PATH", "the list of records, in nested JSON"),
    "messages": ("--messages", "PATH", "the list of a conversation's messages"),
}
TEXT_OPTIONS = {
    "turns": ("--turns", f"{spec.ALL_TURNS}|{spec.LAST_TURN}", "the user turns that become rows"),
    "join_on": ("--on", f"{spec.POSITION}|{spec.QUERY}|COL", "what joins the files"),
    "date_order": (
        "--date-order",
        f"{spec.DAY_FIRST}|{spec.MONTH_FIRST}",
        "how to read 01/02/2025",
    ),
    "time_zone": ("--time-zone", "ZONE", "of times without an offset (default: the site's)"),
    "encoding": ("--encoding", "ENCODING", "of a text file (default: detected)"),
    "sheet": ("--sheet", "SHEET", "of a workbook"),
}
LIST_OPTIONS = {
    "unparsed": ("--unparsed", "VALUE", "an output that means not understood"),
    "intents": ("--intent", "VALUE", "an ordinary intent that looks like unparsed or an error"),
    "skip": ("--skip", "COL=VALUE", "leave these rows out"),
    "drop": ("--drop", "COL", "leave this column out, instead of keeping it as metadata"),
}
NAMED_OPTIONS = {
    "models": ("--model", "NAME=COL", "a model's intent, parse, reply or result list"),
    "slots": ("--slots", "NAME=COL", "its slots"),
    "confidences": ("--confidence", "NAME=COL", "its confidence"),
    "rankings": ("--ranking", "NAME=COL", "its ranked intents"),
    "replies": ("--reply", "NAME=COL", "its reply, beside an intent"),
    "passages": ("--passages", "NAME=COL", "the passages that it retrieved"),
    "errors": ("--error", "NAME=COL", "why its call failed, where its output is empty"),
    "platforms": ("--platform", "NAME=KEY", f"the format of its output: {', '.join(PLATFORMS)}"),
    "joins": ("--join", "NAME=FILE", "the file that holds its outputs"),
    "scores": ("--score", "NAME=COL", "a column of numbers to keep"),
}
TYPE_DESCRIPTIONS: dict[str, str] = {
    OutputType.PARSE: "parses",
    OutputType.REPLY: "replies",
    OutputType.RESULTS: "result lists",
}


@contextmanager
def _exit_on_sigterm() -> Iterator[None]:
    """SystemExit unwinds the stack, which removes the scratch files."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous_handler = signal.signal(signal.SIGTERM, lambda *frame: sys.exit(143))
            stack.callback(signal.signal, signal.SIGTERM, previous_handler)
        yield


class Command(commands.Command):
    help = "Import a log from a file. COL is a column or a path into JSON, inferred if not given."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE")
        add("--name", required=True, metavar="LOG")
        add("--project", help="created if it does not exist (default: default)")
        add("--kind", choices=Log.Kind.values, default=Log.Kind.TRAFFIC.value)
        for field, (option, metavar, text) in (PATH_OPTIONS | TEXT_OPTIONS).items():
            default = "" if field in TEXT_OPTIONS else None
            add(option, dest=field, default=default, metavar=metavar, help=text)
        for field, (option, metavar, text) in (NAMED_OPTIONS | LIST_OPTIONS).items():
            add(option, dest=field, action="append", default=[], metavar=metavar, help=text)
        add(
            "--output-type",
            action="append",
            default=[],
            metavar=f"[NAME=]{'|'.join(OutputType)}",
            help="what the outputs of every model, or of one, are",
        )
        add("--threshold", type=float, metavar="T", help="a lower confidence is unparsed")
        add("--slot-keys", default="", metavar="NAME,VALUE[,TEXT]", help="the keys of one slot")

    @_exit_on_sigterm()
    def handle(self, *args: Any, **options: Any) -> None:
        plain_fields = (
            "name",
            "project",
            "kind",
            "threshold",
            *PATH_OPTIONS,
            *TEXT_OPTIONS,
            *LIST_OPTIONS,
        )
        named = {field: _parse_pairs(options[field], field) for field in NAMED_OPTIONS}
        output_types = dict(text.rpartition("=")[::2] for text in options["output_type"])
        log = import_log(
            options["file"],
            joins={model: Path(file) for model, file in named.pop("joins").items()},
            slot_keys=[key.strip() for key in options["slot_keys"].split(",") if key.strip()],
            output_type=output_types.pop("", ""),
            output_types=output_types,
            progress=self.report_progress,
            **{field: options[field] for field in plain_fields},
            **named,
        )
        self.report_progress(1)
        self.write_note(
            f"Read as {log.format} with {_format_options(Mapping.from_json(log.mapping))}"
        )
        for output_type, description in TYPE_DESCRIPTIONS.items():
            if names := [name for name in log.model_names if log.output_types[name] == output_type]:
                self.write_note(
                    f"The outputs of {', '.join(names)} were read as {description}; "
                    "--output-type changes that."
                )
        if log.metadata_names:
            self.write_note(f"Metadata: {format_names(log.metadata_names)}.")
        for note in log.get_notes():
            self.write_note(note)
        self.stdout.write(
            f"Imported {log.row_count} rows as the log {log.name} of the project {log.project}. "
            f"Models: {', '.join(log.model_names) or 'none'}."
        )


def _parse_pairs(texts: list[str], field: str) -> dict[str, str]:
    """A column alone names the model or the score after itself."""
    option, metavar, _help = NAMED_OPTIONS[field]
    pairs: dict[str, str] = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not equals and field in ("models", "scores"):
            value = name
        if not (name and value):
            raise InputError(f"Write {option} {text} as {option} {metavar}.")
        if name in pairs:
            raise InputError(f"{option} names “{name}” twice.")
        pairs[name] = value
    return pairs


def _format_options(mapping: Mapping) -> str:
    """Return the options that state `mapping` explicitly."""
    values = [
        (option, getattr(mapping, field))
        for field, (option, _metavar, _help) in (PATH_OPTIONS | TEXT_OPTIONS).items()
    ]
    for field, (option, _metavar, _help) in NAMED_OPTIONS.items():
        values += [(option, f"{k}={v}") for k, v in getattr(mapping, field, {}).items() if v]
    for field, (option, _metavar, _help) in LIST_OPTIONS.items():
        values += [(option, value) for value in getattr(mapping, field)]
    values.append(("--threshold", "" if mapping.threshold is None else str(mapping.threshold)))
    return " ".join(f"{option} {shlex.quote(value)}" for option, value in values if value)
