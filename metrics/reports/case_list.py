"""The list of cases behind a count, and its filters."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from annotation.outputs.types import OutputType
from annotation.studies.models import Study
from annotation.studies.selectors import get_counted_answers
from evalsite.accounts.models import User
from metrics.reports import case_shares
from metrics.reports.case_shares import Share
from metrics.reports.formatting import truncate_text
from metrics.reports.terms import get_terms
from metrics.results.loading import ItemResult, StudyResults
from metrics.results.slicing import split_items
from metrics.stats.sample import Weight, get_difference_weight, get_traffic_weight

INTENT_PARAMETERS = "x", "y"


class CaseCount(NamedTuple):
    """Which rows one of the report's counts includes."""

    title: str
    get_weight: Callable[[ItemResult], int]
    get_share: Share


class CaseList(NamedTuple):
    title: str
    cases: list[tuple[ItemResult, float]]  # each with the rows that it adds, most first


class CaseRow(NamedTuple):
    item_id: int
    query: str
    outputs: list[tuple[str, Any]]  # each with its model's name
    labels: list[tuple[str, int]]  # the deciding answers as text, each with its count
    is_final: bool
    row_count: float


class CaseFilterForm(forms.Form):
    """`show` names a count, `model` and `dimension` say whose, and the other fields narrow it."""

    show = forms.ChoiceField(label=gettext_lazy("Show"))
    model = forms.TypedChoiceField(
        label=gettext_lazy("Model"), coerce=int, empty_value=None, required=False
    )
    dimension = forms.ChoiceField(label=gettext_lazy("Dimension"), required=False)
    tag = forms.ChoiceField(label=gettext_lazy("Tag"), required=False)
    rater = forms.TypedChoiceField(
        label=gettext_lazy("Rater"), coerce=int, empty_value=None, required=False
    )
    by = forms.ChoiceField(label=gettext_lazy("Metadata column"), required=False)
    value = forms.CharField(label=gettext_lazy("Its value"), required=False, strip=False)
    q = forms.CharField(label=gettext_lazy("Query contains"), required=False, max_length=200)

    def __init__(self, results: StudyResults, query: QueryDict) -> None:
        super().__init__({"show": "judged", **query.dict()})
        self.results = results
        study, questionnaire = results.study, results.study.questionnaire
        is_per_model = len(study.model_names) > 1 and (
            questionnaire.correctness or questionnaire.tags
        )
        rater_ids = {rater_id for item in results.items for rater_id in item.rater_ids}
        choices: dict[str, list[Any]] = {
            "model": list(enumerate(study.model_names)),
            "dimension": [(question.key,) * 2 for question in questionnaire.dimensions],
            "tag": [
                (name, name) for name in (questionnaire.tags.names if questionnaire.tags else ())
            ],
            "rater": list(User.objects.filter(pk__in=rater_ids).values_list("pk", "username")),
            "by": [(name, name) for name in study.log.metadata_names],
        }
        for name, options in choices.items():
            self._set_choices(name, [("", "–"), *options], is_hidden=not options)
        if not is_per_model:
            self.fields["model"].widget = forms.HiddenInput()
        if not choices["by"]:
            self.fields["value"].widget = forms.HiddenInput()
        model_index = next((i for i, _name in choices["model"] if str(i) == query.get("model")), 0)
        self.counts = _get_counts(study, model_index, self.data.get("dimension", ""))
        self._set_choices("show", [(key, count.title) for key, count in self.counts.items()])

    def _set_choices(self, name: str, choices: list[Any], *, is_hidden: bool = False) -> None:
        widget = forms.HiddenInput if is_hidden else forms.Select
        field: Any = self.fields[name]
        field.widget = widget()
        field.choices = choices

    @cached_property
    def intents(self) -> dict[str, str]:
        """By parameter. These have no field, because an empty intent differs from an absent one."""
        parameters = INTENT_PARAMETERS[: len(self.results.study.model_names)]
        return {name: self.data[name] for name in parameters if name in self.data}

    def get_case_list(self) -> CaseList:
        """The form must be valid."""
        data, results = self.cleaned_data, self.results
        count, items = self.counts[data["show"]], results.items
        if data["by"]:
            items = split_items(results, data["by"]).get(data["value"], [])
        if data["rater"] is not None:
            items = [item for item in items if data["rater"] in item.rater_ids]
        if data["q"]:
            matches = results.study.items.filter(query__icontains=data["q"])
            item_ids = set(matches.values_list("pk", flat=True))
            items = [item for item in items if item.pk in item_ids]
        for name, intent in self.intents.items():
            index = INTENT_PARAMETERS.index(name)
            items = [item for item in items if item.intents[index] == intent]
        get_tag_share = case_shares.select_tag(data["tag"], data["model"]) if data["tag"] else None
        cases = [
            (item, row_count)
            for item in items
            if (row_count := count.get_weight(item) * count.get_share(item))
            and (get_tag_share is None or (row_count := row_count * get_tag_share(item)))
        ]
        return CaseList(count.title, sorted(cases, key=lambda case: -case[1]))


def load_case_rows(study: Study, cases: list[tuple[ItemResult, float]]) -> Iterator[CaseRow]:
    """Reads the text of one page of cases."""
    item_ids = [result.pk for result, _row_count in cases]
    items = study.items.only("study", "query", "outputs").in_bulk(item_ids)
    answers = get_counted_answers(study, item_ids)
    for (pk, judged, *_rest), row_count in cases:
        deciding = answers[pk].deciding if pk in answers else ()
        yield CaseRow(
            pk,
            truncate_text(items[pk].query),
            list(zip(study.model_names, items[pk].outputs, strict=True)),
            Counter(map(study.questionnaire.format, deciding)).most_common(),
            judged.final is not None,
            row_count,
        )


def _get_counts(study: Study, model_index: int, dimension_name: str) -> dict[str, CaseCount]:
    counts = {"judged": CaseCount(_("Judged items"), _get_drawn_weight, _is_judged)}
    if study.measures_correctness:
        get_weight = _apply_to_item(get_traffic_weight)
        counts["traffic"] = CaseCount(_("The traffic sample"), get_weight, _is_judged)
        for letters, title in get_terms(study.output_type).case_titles.items():
            get_share = case_shares.select_outcome(letters, model_index)
            title %= {"model": study.model_names[model_index]}
            counts[letters] = CaseCount(title, get_weight, get_share)
    if study.is_comparison:
        roles = dict(zip(INTENT_PARAMETERS, study.model_names, strict=True))
        for key, (title, get_share) in _get_comparison_shares(study, dimension_name).items():
            counts[key] = CaseCount(title % roles, _apply_to_item(get_difference_weight), get_share)
    return counts


def _get_comparison_shares(study: Study, dimension_name: str) -> dict[str, tuple[str, Share]]:
    names = [question.key for question in study.questionnaire.dimensions]
    dimension = names.index(dimension_name) if dimension_name in names else None
    titles = {
        "good": _("Good: %(y)s is better"),
        "same": _("Same: neither is better"),
        "bad": _("Bad: %(y)s is worse"),
    }
    shares: dict[str, tuple[str, Share]] = {
        "differences": (_("Where %(x)s and %(y)s differ"), lambda item: 1),
        **{k: (title, case_shares.select_preference(k, dimension)) for k, title in titles.items()},
    }
    if study.measures_correctness:
        get_sole_share = case_shares.get_sole_correct_share
        shares["gained"] = _("Only %(y)s is right"), lambda item: get_sole_share(item.judged, 1)
        shares["lost"] = _("Only %(x)s is right"), lambda item: get_sole_share(item.judged, 0)
    if study.output_type == OutputType.REPLY:
        shares |= {
            "both_bad": (_("Both replies were bad"), case_shares.get_both_bad_share),
            "longer_won": (
                _("The longer reply won"),
                case_shares.select_winner_length(longer=True),
            ),
            "shorter_won": (
                _("The shorter reply won"),
                case_shares.select_winner_length(longer=False),
            ),
        }
    return shares


def _apply_to_item(get_weight: Weight) -> Callable[[ItemResult], int]:
    return lambda item: get_weight(item.judged)


def _get_drawn_weight(item: ItemResult) -> int:
    """An item of a later round has no weight yet, so it takes that of the last round."""
    return max(item.judged.traffic_weight, item.judged.difference_weight) or max(
        item.round_weights[-1]
    )


def _is_judged(item: ItemResult) -> bool:
    return bool(item.judged.deciding_answers)
