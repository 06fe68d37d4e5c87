from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext, gettext_lazy

from annotation.studies.models import Judgement
from annotation.studies.reuse.disabling import disable_all_reuse, disable_reuse, get_reusable_finals
from evalsite.projects.access import ProjectRequest, member_required
from evalsite.projects.models import Project

PAGE_SIZE = 25


class DisableReuseForm(forms.Form):
    since = forms.DateField(
        label=gettext_lazy("Also reopen finished studies of traffic from this day on"),
        required=False,
        widget=forms.DateInput(attrs={"type": "date"}),
        help_text=gettext_lazy(
            "Unfinished studies always ask again. Finished ones keep their figures, unless you "
            "give the day on which the scope changed. Signed-off ones never change."
        ),
    )


@member_required(Project)
def list_reusable_finals(request: ProjectRequest, project: Project) -> HttpResponse:
    finals = get_reusable_finals(project)
    if query := request.GET.get("q", "").strip():
        finals = finals.filter(item__query__icontains=query)
    ids = finals.values_list("pk", flat=True)
    page = Paginator(ids, PAGE_SIZE).get_page(request.GET.get("page"))
    context = {"project": project, "page": page, "rows": _get_table_rows(list(page))}
    return render(request, "studies/reusable_finals.html", context)


@member_required(Project)
def confirm_disabling(
    request: ProjectRequest, project: Project, pk: int | None = None
) -> HttpResponse:
    """Disables the reuse of the final judgement `pk`, or of all judgements."""
    if pk is not None and not get_reusable_finals(project).filter(pk=pk).exists():
        return redirect("studies:reuse", project.name)
    form = DisableReuseForm(request.POST if request.method == "POST" else None)
    if form.is_valid():
        if pk is None:
            disable_all_reuse(project, request.user, form.cleaned_data["since"])
        else:
            disable_reuse([pk], request.user, form.cleaned_data["since"])
        messages.success(request, gettext("Withdrawn from reuse."))
        return redirect("studies:reuse", project.name)
    context = {"project": project, "form": form, "rows": _get_table_rows([pk] if pk else [])}
    return render(request, "studies/disable_reuse.html", context)


def _get_table_rows(judgement_ids: list[int]) -> list[tuple[Judgement, str]]:
    finals = Judgement.objects.filter(pk__in=judgement_ids).order_by("-pk")
    return [
        (final, final.item.study.questionnaire.format(final.answers))
        for final in finals.select_related("item", "user").prefetch_related("item__study")
    ]
