"""The two pages shared by the test of a log and of a train set, and their downloads."""

from typing import Any

from django.core.paginator import Paginator
from django.http import Http404, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.utils.http import content_disposition_header

from evalsite.accounts.access import Request
from evalsite.core.forms import capture_error_messages
from evalsite.core.json_output import dump_json
from evalsite.core.tables import FORMATS, create_table_response
from metrics.intents import model_sections, phrase_rows, selection, train_log
from metrics.intents.matrix import build_confusion_matrix
from metrics.intents.results import Results

PAGE_SIZE = 50
DEFAULT_MATRIX_SIZE, MAX_MATRIX_SIZE = 24, 200


def render_summary(request: Request, results: Results, context: dict[str, Any]) -> HttpResponse:
    match request.GET.get("format"):
        case "text":
            text = train_log.render_text(results, with_errors=True)
            return _build_download(f"{results.name}-train-log.txt", text, "text/plain")
        case "json":
            text = dump_json(results.to_json())
            return _build_download(f"{results.name}-train-log.json", text, "application/json")
    model = _get_model_index(request, results)
    size = MAX_MATRIX_SIZE if "all" in request.GET else DEFAULT_MATRIX_SIZE
    page_context = {
        "results": results,
        "model": model,
        "model_report": results.report.models[model],
        "details": model_sections.build_sections(results.report, model),
        "matrix": build_confusion_matrix(results.report, model, size),
    }
    return render(request, "intents/summary.html", context | page_context)


def render_phrases(request: Request, results: Results, context: dict[str, Any]) -> HttpResponseBase:
    model, threshold = _get_model_index(request, results), results.report.threshold
    selected = selection.select_phrases(results.phrases, model, threshold, request.GET)
    if (format := request.GET.get("format", "")) in FORMATS:
        columns, rows = phrase_rows.build_phrase_table(results.phrases, threshold, selected.indexes)
        with capture_error_messages(request):
            return create_table_response(f"{results.name}-phrases", columns, rows, format)
    page = Paginator(range(len(selected.indexes)), PAGE_SIZE).get_page(request.GET.get("page"))
    page_context = {
        "results": results,
        "model": model,
        "model_report": results.report.models[model],
        "conditions": selected.conditions,
        "page": page,
        "rows": list(
            phrase_rows.iter_phrase_rows(results.phrases, selected.indexes[list(page)], threshold)
        ),
    }
    return render(request, "intents/phrases.html", context | page_context)


def _get_model_index(request: Request, results: Results) -> int:
    number = request.GET.get("model", "0")
    if number not in map(str, range(len(results.report.models))):
        raise Http404
    return int(number)


def _build_download(name: str, text: str, content_type: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(text, content_type=f"{content_type}; charset=utf-8", headers=headers)
