"""Reads a reply or a result list from a record, in any form that a file may have."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.logs.mapping import names
from annotation.logs.mapping.blocks import split_reasoning
from annotation.logs.mapping.documents import read_documents
from annotation.logs.mapping.platforms import CHAT_PLATFORM, PLATFORMS
from annotation.logs.mapping.responses import build_reply, read_response
from annotation.logs.mapping.spec import OutputPaths
from annotation.logs.readers.source import Cells
from annotation.outputs.json_text import encode_text
from annotation.outputs.registry import load_output
from annotation.outputs.types import Failed, Output, OutputType, Reply, ResultList

# What scripts and spreadsheets write in place of an output. Valid for `re` and for DuckDB.
ERROR_CELL = re.compile(
    r"^(?:#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)$|\$ERROR\$$|ERROR$"
    r"|Traceback \(most recent call last\)"
    r"|(?i:[\[<]error[\]>:]|(?:api |http )?error(?: code)?(?:: |：)|request timed out\.?$"
    r"|error (?:executing|calling|generating|processing|occurred)"
    r"|[\w.]*(?:timeout|connection|ratelimit|api\w*|http)(?:error|exception)[:(])[^\n]{0,500}$"
    r"|(?:请求|调用|接口)(?:失败|超时|异常)(?:$|[:：]))"
)


def read_output(cells: Cells, output: OutputPaths, output_type: str) -> Output | None:
    """Return None if the record lacks the output's field."""
    path = output.path
    if output.platform and output.platform != CHAT_PLATFORM:
        path = output.reply or paths.join_paths(path, PLATFORMS[output.platform].reply)
    matches = paths.get_matches(cells, path)
    if not matches and paths.get_value(cells, path.partition("[]")[0]) is paths.ABSENT:
        return None
    is_single = len(matches) == 1 and not paths.get_template_fields(path)
    if output_type == OutputType.RESULTS:
        return _read_results(matches[0] if is_single else matches)
    value = matches[0] if is_single else paths.get_text(cells, path)
    container = decode_container(value)
    reply = _load_exported_output(container) or read_response(container)
    if reply is None and (output.platform == CHAT_PLATFORM or path == "."):
        return Failed(paths.get_text(container, "error"))
    reply = reply or build_reply(split_reasoning(encode_text(value)))
    if output.passages and isinstance(reply, Reply):
        passages = paths.get_matches(cells, output.passages)
        return replace(
            reply, passages=read_documents(passages[0] if len(passages) == 1 else passages)
        )
    return reply


def _read_results(value: Any) -> Output:
    value = decode_container(value)
    if isinstance(value, str) and ERROR_CELL.match(value):
        return Failed(value)
    if isinstance(value, dict) and (value.get("missing") or value.get("error")):
        return _load_exported_output(value) or Failed(encode_text(value.get("error")))
    entries = value.splitlines() if isinstance(value, str) else value
    return ResultList(read_documents(entries))


def _load_exported_output(value: Any) -> Output | None:
    """Any other object is a reply that the model wrote in JSON, and stays whole."""
    if isinstance(value, dict) and value.keys() <= names.OUTPUT_KEYS - {"intent", "results"}:
        with suppress(ValueError, TypeError, AttributeError):
            return load_output(value)
    return None
