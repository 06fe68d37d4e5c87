from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.db.models import QuerySet
from django.http import QueryDict
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Log
from annotation.studies.models import Study
from metrics.scoring.definitions import HUMAN_SCORES, PassThresholds
from metrics.scoring.models import StoredScorer, TextRun
from metrics.scoring.score_columns import get_score_names


class LogForm(forms.Form):
    """Options for scoring a log, which has the replies, their inputs and the references."""

    trees = forms.FileField(
        label=_("Parses of the references"),
        required=False,
        help_text=_("CoNLL-U, in the references' order. Gives tree accuracy."),
    )
    scorer = forms.ModelChoiceField(
        StoredScorer.objects.none(),
        label=_("Trained scorer"),
        required=False,
        empty_label=_("None"),
    )
    corpus = forms.FileField(
        label=_("Corpus for a new scorer"),
        required=False,
        help_text=_("Your own dialogues: one sentence per line, and +++$+++ between dialogues."),
    )
    perplexity = forms.FloatField(
        label=_("Perplexity passes under"), min_value=1, initial=PassThresholds.perplexity
    )
    correlation_score = forms.FloatField(
        label=_("Correlation score passes over"),
        min_value=0,
        max_value=1,
        initial=PassThresholds.correlation_score,
    )

    def __init__(self, *args: Any, scorers: QuerySet[StoredScorer], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["scorer"].queryset = scorers  # type: ignore[attr-defined]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        if data.get("scorer") and data.get("corpus"):
            self.add_error("corpus", _("Choose a trained scorer or a corpus, not both."))
        elif data.get("input") and not (data.get("scorer") or data.get("corpus")):
            self.add_error("input", _("Inputs need a trained scorer or a corpus."))
        return data

    def get_uploads(self) -> dict[str, UploadedFile[bytes]]:
        return {name: v for name, v in self.cleaned_data.items() if isinstance(v, UploadedFile)}

    def get_thresholds(self) -> PassThresholds:
        return PassThresholds(
            self.cleaned_data["perplexity"], self.cleaned_data["correlation_score"]
        )


class FilesForm(LogForm):
    generated = forms.FileField(
        label=_("Generated text"),
        help_text=_("One sentence per line. The other files follow it line by line."),
    )
    reference = forms.FileField(
        label=_("References"),
        required=False,
        help_text=_("What each line should have been. Gives string accuracy."),
    )
    input = forms.FileField(
        label=_("Inputs"),
        required=False,
        help_text=_("What each line answers. Gives the correlation score."),
    )


class HumanMetricForm(forms.Form):
    def __init__(
        self, data: QueryDict, *, log: Log, study: Study | None, run: TextRun | None
    ) -> None:
        score_names = get_score_names(log)
        ratings = [scale.key for scale in study.questionnaire.scales] if study else score_names
        data = data.copy()
        data.setdefault("ratings", ratings[-1] if study else ratings[0])
        super().__init__(data)
        self.fields["ratings"] = forms.ChoiceField(
            label=_("People's ratings"), choices=[(name, name) for name in ratings]
        )
        if len(models := (study or log).model_names) > 1:
            self.fields["model"] = forms.ChoiceField(
                label=_("Model"),
                required=False,
                choices=[("", _("All")), *((name, name) for name in models)],
                help_text=_("With all, only the log's columns named MODEL.NAME count.")
                if score_names
                else "",
            )
        figures = run.summary["models"][run.model_names[0]] if run else {}
        computed_scores = [
            (key, label)
            for key, label in HUMAN_SCORES.items()
            if figures.get(key.removeprefix("log_")) is not None
        ]
        column_scores = [
            (name, name)
            for name in score_names
            if study or name != data["ratings"] or name in data.getlist("without")
        ]
        if choices := [*column_scores, *computed_scores]:
            self.fields["without"] = forms.MultipleChoiceField(
                label=_("Leave out"),
                required=False,
                choices=choices,
                widget=forms.CheckboxSelectMultiple,
            )
