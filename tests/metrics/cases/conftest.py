import json

import pytest

from annotation.outputs.types import Parse
from annotation.studies.models import Item
from metrics.cases.regression import check_log
from metrics.cases.services import apply_action, set_fields
from tests.support.users import FormParser

CASES_URL = "/projects/shop/cases/"


def get_statuses(log):
    """Returns each corrected query's status in a log of one model."""
    return {check.case.query: check.status for check in check_log(log, log.model_names)}


@pytest.fixture
def get_item_ids(db):
    return lambda *queries: [Item.objects.filter(query=query).latest("pk").pk for query in queries]


@pytest.fixture
def correct_case(engineer):
    """Stores the correction of the newest item with the query. A string is an intent."""

    def correct_case(query, output, **changes):
        item = Item.objects.filter(query=query).latest("pk")
        correction = (Parse(output) if isinstance(output, str) else output).to_json()
        action = set_fields(correction=correction, **changes)
        return apply_action(item.study.log.project, [item], engineer, action)[0]

    return correct_case


@pytest.fixture
def list_cases(engineer_client):
    """Returns the cases on the list page by query."""

    def list_cases(**filters):
        groups = engineer_client.get(CASES_URL, filters).context["groups"]
        return {row.item.query: row.case for _, rows in groups for row in rows}

    return list_cases


@pytest.fixture
def post_triage(engineer_client, get_item_ids):
    def post_triage(*queries, **data):
        data["items"] = get_item_ids(*queries)
        return engineer_client.post(f"{CASES_URL}triage/", data, follow=True)

    return post_triage


@pytest.fixture
def open_case_form(engineer_client, get_item_ids):
    """Opens a case's page, and returns a function that submits it with some fields changed."""

    def open_case_form(query, query_string=""):
        url = f"{CASES_URL}item/{get_item_ids(query)[0]}/?{query_string}"
        values = FormParser(engineer_client.get(url).text).values

        def submit(*slots, **fields):
            for index, slot in enumerate(slots):
                fields |= {
                    f"form-{index}-{k}": v
                    for k, v in zip(("name", "value", "text"), slot, strict=True)
                }
            return engineer_client.post(url, values | fields)

        return submit

    return open_case_form


@pytest.fixture
def download_text(engineer_client):
    def download_text(path):
        response = engineer_client.get(f"/projects/shop/{path}")
        assert response["Content-Disposition"].startswith("attachment")
        return response.getvalue().decode("utf-8-sig")

    return download_text


@pytest.fixture
def export_lines(run_command):
    def export_lines(*arguments, format="jsonl"):
        output = run_command("export", *arguments, "--format", format)
        return [json.loads(line) for line in output.splitlines()]

    return export_lines
