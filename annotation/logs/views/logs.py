from copy import copy

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from annotation.logs import services
from annotation.logs.browsing import get_page_size, get_row_facts, get_row_table
from annotation.logs.exports import get_original_response
from annotation.logs.forms import LogSettingsForm, SearchForm
from annotation.logs.models import Log
from annotation.logs.search import find_rows
from annotation.logs.selectors import get_rows
from annotation.logs.summary import get_summary
from annotation.logs.table import keep_log_open, open_log
from evalsite.accounts.access import admin_required
from evalsite.core.forms import capture_form_errors
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.deletion import confirm_deletion

MAX_FILTER_COUNT = 6


@member_required(Log)
def show_overview(request: ProjectRequest, log: Log) -> HttpResponse:
    summary = get_summary(log)
    answered_count = summary["answered_count"]
    diff_ratio = summary["differing_count"] / answered_count if answered_count else None
    context = {"log": log, "summary": summary, "diff_ratio": diff_ratio}
    return render(request, "logs/log.html", context)


@member_required(Log)
def list_rows(request: ProjectRequest, log: Log) -> HttpResponse:
    form = SearchForm(log, request.GET)
    search = form.get_search()
    with keep_log_open(log), open_log(log) as connection:
        summary = get_summary(log)
        numbers, scanned_count = find_rows(connection, log, search)
        page = Paginator(numbers, get_page_size(log)).get_page(request.GET.get("page"))
        table = get_row_table(log, [*page], search.text)
    # A column in the search has a checkbox instead of a list of values.
    filters = [column for column in summary["metadata"] if column["name"] not in search.where]
    context = {
        "log": log,
        "search": search,
        "conditions": search.where.items(),
        "show_choices": form.get_show_choices(summary),
        "filters": filters[:MAX_FILTER_COUNT],
        "is_searching": scanned_count < log.row_count,
        "scanned_count": scanned_count,
        "page": page,
        "table": table,
    }
    return render(request, "logs/log_rows.html", context)


@member_required(Log)
def show_row(request: ProjectRequest, log: Log, number: int) -> HttpResponse:
    if not 1 <= number <= log.row_count:
        raise Http404
    [row] = get_rows(log, [number])
    contexts = row.model_contexts or [()] * len(row.outputs)
    outputs = list(zip(log.model_names, row.outputs, contexts, strict=True))
    context = {"log": log, "row": row, "outputs": outputs, "facts": get_row_facts(row)}
    return render(request, "logs/row.html", context)


@member_required(Log)
def download_original(request: ProjectRequest, log: Log) -> FileResponse:
    return get_original_response(log)


@member_required(Log)
def edit_settings(request: ProjectRequest, log: Log) -> HttpResponse:
    # Validation writes to the form's instance, and the page's links need the stored name.
    form = LogSettingsForm(request.POST or None, instance=copy(log))
    if form.is_valid():
        with capture_form_errors(form):
            services.update_log(form.instance, form.changed_data)
            messages.success(request, _("Saved."))
            return redirect(form.instance)
    return render(request, "logs/log_settings.html", {"log": log, "form": form})


@member_required(Log)
@admin_required
def delete_log(request: ProjectRequest, log: Log) -> HttpResponse:
    return confirm_deletion(request, log, success_url=log.project.get_absolute_url())
