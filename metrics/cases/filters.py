"""The filters of the bad case list."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from annotation.outputs.types import OutputType
from annotation.studies.models import Item, Study
from evalsite.projects.models import Project
from metrics.cases.listing import Case
from metrics.cases.models import Cause, State
from metrics.cases.selectors import (
    RECENT_STUDY_COUNT,
    get_case_studies,
    get_traffic_studies,
    split_by_output_type,
)

ALL = "*"  # not a valid study name
NO_TAG = ";"  # not a valid tag name
MAX_STUDY_CHOICES = 30  # an older study is selected by the link in its report
OUTPUT_TYPE_LABELS = {
    OutputType.PARSE.value: _("Parses"),
    OutputType.REPLY.value: _("Replies"),
    OutputType.RESULTS.value: _("Result lists"),
}


class FilterForm(forms.Form):
    """An invalid value counts as the default."""

    study = forms.ChoiceField(label=_("Study"), required=False)
    type = forms.ChoiceField(label=_("Output"), required=False, choices=OUTPUT_TYPE_LABELS)
    state = forms.ChoiceField(
        label=_("State"),
        required=False,
        choices=[("", State.OPEN.label), *State.choices[1:], (ALL, _("Any state"))],
    )
    cause = forms.ChoiceField(
        label=_("Cause"), required=False, choices=[("", _("Any cause")), *Cause.choices]
    )
    tag = forms.CharField(required=False, widget=forms.HiddenInput)
    q = forms.CharField(
        label=_("Query"), required=False, widget=forms.SearchInput({"placeholder": _("Query")})
    )

    def __init__(self, data: QueryDict, project: Project) -> None:
        super().__init__(data)
        self.project = project
        studies = get_case_studies(project)
        names = studies.filter(archived=False).values_list("name", flat=True)
        self.named_studies = list(studies.filter(name=data.get("study", "").replace("\0", "")))
        self.study_names = [*names[:MAX_STUDY_CHOICES], *map(str, self.named_studies)]
        self._set_choices(
            "study",
            {"": gettext("Recent traffic"), ALL: gettext("All traffic")}
            | {name: name for name in self.study_names},
        )
        self.full_clean()
        self._set_choices("type", {name: OUTPUT_TYPE_LABELS[name] for name in self.studies_by_type})
        if len(self.studies_by_type) < 2:
            del self.fields["type"]
        if self.output_type != OutputType.PARSE:
            del self.fields["cause"]

    def _set_choices(self, field: str, choices: dict[str, Any]) -> None:
        self.fields[field].choices = choices  # type: ignore[attr-defined]

    @cached_property
    def studies_by_type(self) -> dict[str, list[Study]]:
        studies = self.named_studies or get_traffic_studies(self.project)
        limit = None if self.cleaned_data.get("study") == ALL else RECENT_STUDY_COUNT
        return {name: each[:limit] for name, each in split_by_output_type(studies).items()}

    @cached_property
    def output_type(self) -> str:
        selected: str = self.cleaned_data.get("type", "")
        types = self.studies_by_type
        return selected if selected in types else next(iter(types), OutputType.PARSE)

    @property
    def studies(self) -> list[Study]:
        return self.studies_by_type.get(self.output_type, [])

    def filter_cases(self, cases: Sequence[Case]) -> Sequence[Case]:
        values = self.cleaned_data
        if (state := values.get("state") or State.OPEN) != ALL:
            cases = [case for case in cases if case.state == state]
        if cause := values.get("cause"):
            cases = [case for case in cases if case.cause == cause]
        if tag := values.get("tag"):
            cases = [case for case in cases if tag in (case.tags or [NO_TAG])]
        if text := values.get("q"):
            items = Item.objects.filter(study__in=self.studies, query__icontains=text)
            item_ids = set(items.values_list("pk", flat=True))
            cases = [case for case in cases if case.entry.item_id in item_ids]
        return cases
