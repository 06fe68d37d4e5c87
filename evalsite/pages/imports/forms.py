from typing import Any

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext_lazy as _

from annotation.logs.models import Log
from evalsite.accounts.models import User
from evalsite.core.errors import InputError
from evalsite.core.names import validate_name
from evalsite.projects.services import validate_target_project


class MultipleFileInput(forms.FileInput):
    allow_multiple_selected = True


class MultipleFileField(forms.FileField):
    widget = MultipleFileInput

    def clean(self, data: Any, initial: Any = None) -> list[UploadedFile[bytes]]:
        return [forms.FileField.clean(self, file) for file in data or []]


class TargetProjectForm(forms.Form):
    project = forms.CharField(
        label=_("Project"),
        max_length=100,
        validators=[validate_name],
        widget=forms.TextInput({"list": "projects", "autocomplete": "off"}),
        help_text=_("One dialogue system. A new name makes a new project."),
    )

    def __init__(self, user: User, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user

    def clean_project(self) -> str:
        name: str = self.cleaned_data["project"]
        try:
            validate_target_project(name, self.user)
        except InputError as error:
            raise forms.ValidationError(str(error)) from error
        return name


class UploadForm(TargetProjectForm):
    file = forms.FileField(
        label=_("Log file"),
        allow_empty_file=True,
        help_text=_(
            "CSV, TSV, Excel, JSON, JSON Lines, Parquet or one query per line, gzipped or not. "
            "Chat logs, traces and the logs of Baidu UNIT, Rasa and Dialogflow are recognised."
        ),
    )
    others = MultipleFileField(
        label=_("Files of outputs"),
        required=False,
        help_text=_("One file per model. They are joined to the log by id, query or position."),
    )


class NewLogForm(TargetProjectForm):
    field_order = ["name", "project", "kind"]

    name = forms.CharField(label=_("Name of the log"), max_length=100, validators=[validate_name])
    kind = forms.ChoiceField(
        label=_("Kind"),
        choices=Log.Kind.choices,
        help_text=_("Only live traffic counts in trends."),
    )
