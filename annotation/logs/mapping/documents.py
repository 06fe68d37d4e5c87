"""Reads retrieved passages and search results, whatever their keys are called."""

import re
from typing import Any

from annotation.logs import paths
from annotation.logs.literals import decode_container
from annotation.outputs.json_text import encode_text
from annotation.outputs.types import Document

# Objects that hold an entry's fields: Elasticsearch, LlamaIndex, Qdrant, LangChain, OpenInference.
WRAPPERS = ("_source", "node", "payload", "document", "metadata", "fields")
LIST_PATHS = "results|hits.hits|hits|documents|docs|items|matches|organic_results|organic|data"
TEXT_KEYS = (
    *("text", "content", "page_content", "snippet", "passage", "chunk", "contents", "body"),
    *("description", "summary", "abstract", "context", "内容", "摘要"),
)
TITLE_KEYS = ("title", "name", "heading", "file_name", "filename", "标题")
URL_KEYS = ("url", "link", "href", "uri", "source", "链接")
ID_KEYS = ("id", "_id", "doc_id", "docid", "document_id", "pid")
URL = re.compile(r"https?://\S+")


def read_documents(value: Any) -> tuple[Document, ...]:
    """Read a list of entries, an object that holds one, or a single entry."""
    value = decode_container(value)
    if isinstance(value, dict) and isinstance(inner := paths.get_value(value, LIST_PATHS), list):
        value = inner
    entries = value if isinstance(value, list) else [value]
    return tuple(_read_document(entry) for entry in entries if entry not in (None, "", {}))


def is_document(entry: Any) -> bool:
    """A `name` or an id alone is no evidence: ranked intents have those too."""
    if isinstance(entry, str):
        return bool(URL.fullmatch(entry))
    keys = {*TEXT_KEYS, *URL_KEYS, *TITLE_KEYS, *ID_KEYS} - {"name", "id"}
    return isinstance(entry, dict) and not keys.isdisjoint(_flatten_entry(entry))


def _read_document(entry: Any) -> Document:
    if isinstance(entry, list) and entry:  # [document, score], or [title, sentences]
        text = "".join(map(encode_text, entry[-1])) if isinstance(entry[-1], list) else ""
        return Document(text, encode_text(entry[0])) if text else _read_document(entry[0])
    if not isinstance(entry, dict):
        text = encode_text(entry).strip()
        return Document(url=text) if URL.fullmatch(text) else Document(text)
    fields = _flatten_entry(entry)
    text, title, url, entry_id = (
        next((encode_text(fields[key]).strip() for key in keys if key in fields), "")
        for keys in (TEXT_KEYS, TITLE_KEYS, URL_KEYS, ID_KEYS)
    )
    if text or title or url:
        return Document(text, title, url)
    return Document(title=entry_id) if entry_id else Document(encode_text(entry))


def _flatten_entry(entry: dict[str, Any]) -> dict[str, Any]:
    fields = {
        k.removeprefix("document.").lower(): v for k, v in entry.items() if v not in (None, "")
    }
    for key in WRAPPERS:
        if isinstance(inner := fields.get(key), dict):
            fields = _flatten_entry(inner) | fields
        elif key == "document" and isinstance(inner, str):
            fields.setdefault("text", inner)
    return fields
