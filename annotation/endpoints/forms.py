from django import forms
from django.utils.translation import gettext_lazy as _

from annotation.endpoints.models import MAX_CHAT_MODEL_LENGTH, Endpoint


class EndpointField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, obj: Endpoint) -> str:
        return " · ".join(filter(None, [obj.name, obj.get_kind_display(), obj.chat_model]))


def create_chat_model_field() -> forms.CharField:
    return forms.CharField(
        label=_("Chat model"),
        max_length=MAX_CHAT_MODEL_LENGTH,
        required=False,
        help_text=_("By default, the endpoint's own."),
    )
