from django import forms
from django.utils.translation import gettext_lazy as _

from metrics.reports.models import SignOff


class SignOffForm(forms.Form):
    decision = forms.ChoiceField(
        label=_("Decision"), choices=SignOff.Decision, widget=forms.RadioSelect
    )
    note = forms.CharField(
        label=_("Note"), required=False, max_length=5000, widget=forms.Textarea({"rows": 3})
    )
    revision = forms.IntegerField(required=False, widget=forms.HiddenInput)
