from typing import Any
from urllib.parse import urlencode

from django.urls import reverse


def get_cases_url(study_name: str, show: str, **filters: Any) -> str:
    """The list of the cases behind the count `show`. `CaseFilterForm` reads the parameters."""
    return f"{reverse('reports:cases', args=[study_name])}?{urlencode({'show': show, **filters})}"
