"""The limits are lowered, so that a small file is read as a large one."""

import json

import pytest

from annotation.logs import limits
from annotation.logs.readers import json_cursor, large_documents
from evalsite.core.errors import InputError

RECORDS = [{"query": f"question {number}", "x": "a", "n": 10**9 + number} for number in range(600)]


@pytest.fixture(autouse=True)
def lower_limits(monkeypatch):
    for name, value in {"DOCUMENT_BYTES": 5000, "RECORD_BYTES": 1000, "ROW_BYTES": 500}.items():
        monkeypatch.setattr(limits, name, value)
    monkeypatch.setattr(json_cursor, "BLOCK_BYTES", 7)
    monkeypatch.setattr(large_documents, "SAMPLE_SIZE", 5)


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"seed": 1234567.125, "run": {"results": RECORDS, "version": 12345678}, "tags": ["a"]},
        {"data": [{"qas": RECORDS[index : index + 2]} for index in range(0, 600, 2)]},
    ],
)
def test_every_record_of_a_long_list_is_read(import_rows, document, indent):
    rows = import_rows(json.dumps(document, indent=indent), "log.json")
    expected = [(record["query"], str(record["n"])) for record in RECORDS]
    assert [(row.query, row.metadata["n"]) for row in rows] == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"query": ["hi"] * 2000, "x": ["a"] * 2000}), "Save its records as JSON Lines"),
        (json.dumps({f"id{record['n']}": record for record in RECORDS}), "as JSON Lines"),
        (json.dumps({"messages": [{"role": "user", "content": "hi"}] * 600}), "as JSON Lines"),
        (json.dumps({"results": RECORDS})[:-2], "not valid JSON"),
        (json.dumps({"results": RECORDS}) + '\n{"results": []}', "Line 1 is longer"),
    ],
    ids=["list per column", "keyed by id", "one record", "cut short", "two documents"],
)
def test_document_that_cannot_be_read_whole_is_refused(import_content, text, message):
    with pytest.raises(InputError, match=message):
        import_content(text, "log.json")
