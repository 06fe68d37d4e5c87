"""Splits a study's samples by a metadata column of its log."""

from collections import defaultdict

from django.utils.translation import gettext as _

from annotation.logs.selectors import get_metadata
from annotation.studies.models import SampledRow, Study
from evalsite.core.errors import InputError
from metrics.results.caching import cache_with_results
from metrics.results.loading import ItemResult, StudyResults


def validate_slice_column(study: Study, column: str) -> None:
    if column not in study.log.metadata_names:
        raise InputError(
            _("The log has no metadata column “%(column)s” to slice by. It has: %(names)s.")
            % {"column": column, "names": ", ".join(study.log.metadata_names) or "–"}
        )


@cache_with_results
def split_items(results: StudyResults, column: str) -> dict[str, list[ItemResult]]:
    """The items of each value of `column`, weighted by their rows that have that value.

    Equal rows can differ in metadata, so one item can be in several slices.
    """
    study = results.study
    validate_slice_column(study, column)
    traffic_size = study.traffic_sizes[results.round_number - 1]
    difference_size = study.round_sizes[results.round_number - 1]
    rows = SampledRow.objects.filter(item__study=study).values_list(
        "item", "row_number", "traffic_rank", "difference_rank"
    )
    values = get_metadata(study.log, column, [row[1] for row in rows])
    weights: dict[int, dict[str, list[int]]] = defaultdict(dict)
    for item_id, row_number, traffic_rank, difference_rank in rows:
        counts = weights[item_id].setdefault(values.get(row_number, ""), [0, 0])
        counts[0] += traffic_rank is not None and traffic_rank <= traffic_size
        counts[1] += difference_rank is not None and difference_rank <= difference_size
    slices = defaultdict(list)
    for item in results.items:
        for value, counts in weights[item.pk].items():
            if any(counts):
                slices[value].append(item.set_weights(*counts))
    return dict(slices)
