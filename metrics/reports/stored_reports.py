"""The versioned format in which a sign-off stores its report.

To change the format, increment `VERSION` and add an upgrade from the version before it. Stored
reports are upgraded when they are read, and never rewritten.
"""

from collections.abc import Callable
from typing import Any

from metrics.reports.codec import decode_figure, encode_figure
from metrics.reports.report import Report

VERSION = 2

Data = dict[str, Any]


def dump_report(report: Report) -> Data:
    return {"version": VERSION, **encode_figure(report)}


def load_report(data: Data) -> Report:
    for version in range(data.get("version", 1), VERSION):
        data = UPGRADES[version](data)
    report: Report = decode_figure(data, Report)
    return report


def _upgrade_version_1(data: Data) -> Data:
    """Release 0.1.0 signed only comparisons, and judged correctness only on parses."""
    basis, comparison = data["basis"], data["comparison"]
    return data | {
        "output_type": "parse" if data["traffic"] else "reply",
        "tags": None,
        "judges": None,
        "basis": basis
        | {
            "where": {},
            "assisting_judge": None,
            "candidates": 1,
            "reused_judgements": basis["carried_items"],
            "failed": {},
            "failure_rates": {},
        },
        "comparison": comparison
        | {
            "excess_failures": False,
            "constraint": None,
            "futility_bound": 0,
            "looks": [look | {"constraint": None} for look in comparison["looks"]],
            "overall": {
                "gsb": comparison["gsb"],
                "majority": comparison["majority"],
                "net": comparison["looks"][-1]["net"],
            },
            "dimensions": [],
        },
        "raters": data["raters"] | {"dimensions": {}},
    }


UPGRADES: dict[int, Callable[[Data], Data]] = {1: _upgrade_version_1}
