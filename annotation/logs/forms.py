from collections.abc import Iterable
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Intent, Log
from annotation.logs.search import Search, Show

MAX_MEANING_LENGTH = 2000


class LogSettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Log
        fields = ["name", "kind", "period_start", "period_end", "archived"]
        labels = {
            "kind": _("Kind"),
            "period_start": _("Period from"),
            "period_end": _("Period to"),
            "archived": _("Archived"),
        }
        help_texts = {
            "kind": _("Only live traffic counts in trends."),
            "archived": _("An archived log is left out of lists. Nothing is lost."),
        }
        widgets = dict.fromkeys(
            ["period_start", "period_end"],
            forms.DateTimeInput({"type": "datetime-local", "step": "1"}, "%Y-%m-%dT%H:%M:%S"),
        )

    def clean(self) -> None:
        super().clean()  # enables the uniqueness check on `name`
        start, end = (self.cleaned_data.get(name) for name in ("period_start", "period_end"))
        if start and end and end < start:
            self.add_error("period_end", _("The period ends before it starts."))


class IntentsForm(forms.Form):
    """Edits a page of intents and adds one, so that either button saves all that was typed."""

    name = forms.CharField(label=_("Intent"), max_length=200, required=False)
    meaning = forms.CharField(label=_("Meaning"), max_length=MAX_MEANING_LENGTH, required=False)

    def __init__(self, intents: Iterable[Intent], data: QueryDict | None) -> None:
        super().__init__(data)
        self.intents = list(intents)
        for intent in self.intents:
            # The hidden initial value keeps an unchanged field from undoing a concurrent edit.
            self.fields[f"meaning-{intent.pk}"] = forms.CharField(
                max_length=MAX_MEANING_LENGTH,
                required=False,
                initial=intent.meaning,
                show_hidden_initial=True,
            )
            self.fields[f"remove-{intent.pk}"] = forms.BooleanField(required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("meaning") and self.cleaned_data.get("name") == "":
            self.add_error("name", _("Name the intent that has this meaning."))

    def get_rows(self) -> list[tuple[Intent, forms.BoundField, forms.BoundField, str]]:
        """Return each intent with its two fields and the meaning that the page first showed."""
        rows = []
        for intent in self.intents:
            meaning = self[f"meaning-{intent.pk}"]
            initial = self.data.get(meaning.html_initial_name, intent.meaning)
            rows.append((intent, meaning, self[f"remove-{intent.pk}"], initial))
        return rows

    def get_changed_meanings(self) -> dict[int, str]:
        fields = {intent.pk: self[f"meaning-{intent.pk}"] for intent in self.intents}
        changed = set(self.changed_data)
        return {
            pk: self.cleaned_data[field.name]
            for pk, field in fields.items()
            if field.name in changed
        }

    def get_removed_ids(self) -> list[int]:
        return [intent.pk for intent in self.intents if self.cleaned_data[f"remove-{intent.pk}"]]


class SearchForm(forms.Form):
    """The query string of the rows page. `where` is repeated, each value as NAME=VALUE."""

    text = forms.CharField(required=False)
    show = forms.ChoiceField(required=False, choices=Show.choices)
    model = forms.CharField(required=False)
    intent = forms.CharField(required=False)

    def __init__(self, log: Log, data: QueryDict) -> None:
        super().__init__(data)
        self.log, self.conditions = log, data.getlist("where")

    def get_search(self) -> Search:
        """Return the search, without any parameter that is not valid."""
        self.is_valid()
        where = {
            name: condition.removeprefix(f"{name}=")
            for condition in self.conditions
            for name in self.log.metadata_names
            if condition.startswith(f"{name}=")
        }
        return Search(**self.cleaned_data, where=where)

    def get_show_choices(self, summary: dict[str, Any]) -> list[tuple[str, Any]]:
        """Return the choices of `show` that apply to the log."""
        models = summary["models"]
        applies = {
            Show.ALL: True,
            Show.DIFFERING: len(models) > 1,
            Show.DIFFERING_REPLIES: len(models) > 1 and summary["differing_reply_count"],
            Show.UNPARSED: any(model["unparsed"] for model in models),
            Show.FAILED: any(model["failed"] for model in models),
            Show.NOT_ASKED: any(model["not_asked"] for model in models),
        }
        labels = {} if self.log.has_parses else {Show.UNPARSED: _("Empty")}
        return [
            (choice.value, labels.get(choice, choice.label))
            for choice in Show
            if applies.get(choice) or choice == self.cleaned_data.get("show")
        ]
