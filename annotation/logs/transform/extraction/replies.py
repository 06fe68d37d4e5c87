"""SQL that reads a reply or a result list: plain text, or what `normalization` wrote."""

from annotation.logs.mapping.blocks import THINK_END
from annotation.logs.mapping.profile import Profile
from annotation.logs.mapping.spec import OutputPaths
from annotation.logs.sql import quote_literal
from annotation.logs.transform.extraction.cells import CellReader
from annotation.outputs.types import OutputType

# The start of an object, of a list of objects or texts, or of a reasoning block.
STRUCTURED_PREFIX = r"^(?:[\[{][\[{\s]*u?[\x22'']|\s*<think(?:ing)?>)"


def is_plain_text(profile: Profile, output: OutputPaths, output_type: str) -> bool:
    """Return True if the output may be a cell of text, which needs no pass in Python."""
    has_parts = output.platform or output.passages or output.path == "."
    has_objects = any(isinstance(value, dict) for value in profile.get_values(output.path))
    return output_type == OutputType.REPLY and not (has_parts or has_objects)


def select_plain_reply(reader: CellReader, output: OutputPaths) -> dict[str, str]:
    cell = reader.read_cell(output.path)
    reader.python_conditions += [
        f"regexp_matches({cell}, '{STRUCTURED_PREFIX}')",
        f"contains({cell}, '{THINK_END}')",
    ]
    text = f"CASE WHEN {reader.fields.test_exists(output.path)} THEN coalesce({cell}, '') END"
    return _select_reply(reader, output, reader.add_value(text), "NULL", "NULL")


def select_normalized_reply(reader: CellReader, output: OutputPaths, key: str) -> dict[str, str]:
    """Read the columns that `Normalizer` wrote under `key`."""
    text = reader.read_cell(f"{key}.text", name=output.path)
    details, reasoning, error, asked = (
        reader.add_value(reader.fields.select_text(f"{key}.{part}"))
        for part in ("details", "reasoning", "error", "asked")
    )
    parts = _select_reply(reader, output, text, details, error)
    return parts | {"details": details, "reasoning": reasoning, "asked": f"{asked} <> 'false'"}


def _select_reply(
    reader: CellReader, output: OutputPaths, cell: str, details: str, known_error: str
) -> dict[str, str]:
    text = reader.add_value(f"clean({cell})")
    is_empty = f"coalesce({text}, '') = '' AND {details} IS NULL"
    error = reader.read_error(text, output.error, is_empty)
    is_declined, parts = reader.test_unparsed(text), {}
    if output.confidence and (threshold := reader.mapping.threshold) is not None:
        score = reader.read_number(reader.read_cell(output.confidence), output.confidence)
        is_declined += f" OR ({text} <> '' AND {score} < {quote_literal(repr(threshold))}::DOUBLE)"
        parts["ranking"] = (
            f"CASE WHEN {score} IS NOT NULL THEN [{{intent: '', score: {score}}}] END"
        )
    return parts | {
        "reply": f"""CASE WHEN {error} IS NOT NULL THEN NULL
            WHEN {is_declined} THEN '' ELSE {text} END""",
        "error": f"coalesce({known_error}, {error})",
    }
