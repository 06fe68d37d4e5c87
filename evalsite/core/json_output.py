import json
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder


def dump_json(data: Any) -> str:
    """The output of `--format json` and of JSON downloads."""
    text = json.dumps(data, cls=DjangoJSONEncoder, ensure_ascii=False, allow_nan=False, indent=2)
    return text + "\n"
