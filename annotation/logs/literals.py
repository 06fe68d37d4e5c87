"""Objects and lists that are serialized inside a cell, as JSON or as Python literals."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

# Python and pandas write NaN for a missing value.
JSON_DECODER = json.JSONDecoder(parse_constant=lambda name: None, strict=False)

PYTHON_TOKEN = re.compile(
    r"""(?P<string>u?'(?:[^'\\]++|\\.)*+'|u?"(?:[^"\\]++|\\.)*+")
    | (?P<ignored>\s+|,(?!\s*dtype=)|,\s*dtype=[^)]{1,20}\)|array\()
    | (?P<call>np\.\w+\()
    | (?P<word>[\w.+-]+)
    | (?P<punctuation>.)""",
    re.VERBOSE | re.DOTALL,
)
JSON_SPELLINGS = {"True": "true", "False": "false", "None": "null", "nan": "null"}
JSON_SPELLINGS |= {"(": "[", ")": "]"}


def decode_container(value: Any) -> Any:
    """Return the dict or list that a string serializes, or else `value` unchanged."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return JSON_DECODER.decode(value)
        with suppress(ValueError, SyntaxError, RecursionError):
            if value.rstrip().endswith(("}", "]")):
                return JSON_DECODER.decode(_convert_python_literal(value))
    return value


def _convert_python_literal(text: str) -> str:
    """Translate a `repr` to JSON.

    `ast.literal_eval` cannot read what pandas writes for arrays: `nan`, `array(…)`, and items
    with no commas between them, which it would concatenate.
    """
    tokens: list[str] = []
    in_call = False
    for match in PYTHON_TOKEN.finditer(text):
        token = match[0]
        if match.lastgroup == "call" or (in_call and token == ")"):
            in_call = not in_call
        elif match.lastgroup != "ignored":
            if tokens and tokens[-1] not in ("[", "{", ":") and token not in ("]", "}", ")", ":"):
                tokens.append(",")
            is_string = match.lastgroup == "string"
            tokens.append(_convert_string(token) if is_string else JSON_SPELLINGS.get(token, token))
    if not any(token.startswith('"') for token in tokens):
        raise ValueError("Brackets around plain words or numbers are text, such as “[1] [2]”.")
    return "".join(tokens)


def _convert_string(token: str) -> str:
    if "\\" not in token:
        return json.dumps(token.removeprefix("u")[1:-1])
    with warnings.catch_warnings(action="ignore"):  # an invalid escape sequence is kept as it is
        return json.dumps(ast.literal_eval(token))
