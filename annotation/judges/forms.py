from typing import Any, cast

from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.endpoints.forms import EndpointField, create_chat_model_field
from annotation.endpoints.models import Endpoint
from annotation.judges.models import DEFAULT_POOL_SIZE, Judge
from annotation.judges.planning import MAX_POOL_SIZE, build_judge
from annotation.judges.prompts import get_default_prompt
from annotation.judges.selectors import get_convertible_annotators
from annotation.studies.models import Study
from evalsite.accounts.models import User
from evalsite.core.names import MAX_NAME_LENGTH


class JudgeForm(forms.Form):
    endpoint = EndpointField(None, label=_("Endpoint"), empty_label=None)
    chat_model = create_chat_model_field()
    name = forms.CharField(
        label=_("Name of the judge"),
        max_length=MAX_NAME_LENGTH,
        required=False,
        help_text=_("By default, the endpoint's name."),
    )
    pool_size = forms.IntegerField(
        label=_("Rows to predict"),
        initial=DEFAULT_POOL_SIZE,
        min_value=1,
        max_value=MAX_POOL_SIZE,
        help_text=_("A judge saves judgements only if it predicts more rows than people judge."),
    )
    prompt = forms.CharField(
        label=_("Prompt"),
        widget=forms.Textarea({"rows": 12}),
        help_text=_("The study's questions, the reply format and the item are added to it."),
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.study = study
        self.fields["prompt"].initial = get_default_prompt(study)
        self.endpoints = Endpoint.objects.available_to(study.log.project).filter(
            kind=Endpoint.Kind.OPENAI
        )
        cast(EndpointField, self.fields["endpoint"]).queryset = self.endpoints

    def build_judge(self) -> Judge:
        options = self.cleaned_data | {"endpoint": self.cleaned_data["endpoint"].name}
        return build_judge(self.study, **options)


class PredictionsForm(forms.Form):
    name = forms.CharField(
        label=_("Name of the judge"),
        max_length=MAX_NAME_LENGTH,
        help_text=_("Importing under the same name again replaces the predictions."),
    )
    file = forms.FileField(label=_("Predictions file"))


class ConversionForm(forms.Form):
    annotator: forms.ModelChoiceField[User] = forms.ModelChoiceField(
        None, label=_("Annotator"), empty_label="–"
    )

    def __init__(self, *args: Any, study: Study, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        annotators = get_convertible_annotators(study)
        cast("forms.ModelChoiceField[User]", self.fields["annotator"]).queryset = annotators
