"""Runs examples of the manual as they are written."""

import json
import re
import shlex

from annotation.logs.models import Log
from annotation.logs.selectors import iter_rows
from tests.support.site import ROOT


def build_unit_record(intents, action_type):
    response = {
        "schema": {"intents": [{"intent_name": name} for name in intents]},
        "actions": [{"type": action_type, "say": "好的"}],
    }
    return {"request": {"query": "天气"}, "result": {"responses": [response]}}


def test_unit_v3_example_separates_unparsed_queries_from_failed_calls(run_command, write_file):
    records = [
        build_unit_record(["WEATHER"], "satisfy"),
        build_unit_record([""], "failure"),
        build_unit_record([], "failure"),
        {"request": {"query": "天气"}, "error_code": 282000},
    ]
    path = write_file("calls.jsonl", "\n".join(map(json.dumps, records)))
    manual = (ROOT / "docs/logs.md").read_text()
    options = re.search(r"evalsite import_log calls.jsonl (.*?)```", manual, re.S)[1]
    run_command("import_log", path, *shlex.split(options.replace("\\\n", "")))
    statuses = [row.outputs[0].status for row in iter_rows(Log.objects.get())]
    assert statuses == ["ok", "unparsed", "unparsed", "failed"]
