"""Everything that can be exported. The command, the pages and the API all read this registry."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import IO, Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from annotation.logs.exports import get_log_table
from annotation.logs.models import Log
from annotation.studies.exports import get_labels_table, get_results_table, get_sample_table
from annotation.studies.models import Study
from evalsite.core.errors import InputError
from evalsite.core.names import Named
from evalsite.core.tables import FORMATS, Rows, create_download_response, write_table
from evalsite.pages.quality.workload import get_workload_table
from evalsite.projects.models import Project
from metrics.cases import exports as cases
from metrics.cases.chat import render_chat_samples, render_preference_pairs
from metrics.cases.rasa import render_rasa_yaml


@dataclass(frozen=True)
class TextFormat:
    """A format of one export that is not a table."""

    render: Callable[..., str]  # of an instance, and options
    extension: str
    content_type: str
    option_names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Export:
    model: type[Named]
    name: str
    get_table: Callable[..., tuple[Sequence[str], Rows]]  # of an instance of `model`, and options
    option_names: tuple[str, ...] = ()
    text_formats: Mapping[str, TextFormat] = field(default_factory=dict)

    @property
    def formats(self) -> list[str]:
        return [*FORMATS, *self.text_formats]

    def write(self, stream: IO[bytes], instance: Named, format: str, **options: Any) -> None:
        """Options that are None or False count as not given."""
        given = {name: value for name, value in options.items() if value}
        option_names = self.text_formats.get(format, self).option_names
        if unknown := sorted(given.keys() - option_names):
            message = _("--%(option)s does not apply to the export “%(name)s”.")
            raise InputError(message % {"option": unknown[0], "name": self.name})
        if format not in self.formats:
            raise InputError(_("The format is one of: %s.") % ", ".join(self.formats))
        if format in self.text_formats:
            stream.write(self.text_formats[format].render(instance, **given).encode())
        else:
            write_table(stream, *self.get_table(instance, **given), format)

    def create_response(self, instance: Named, format: str, **options: Any) -> FileResponse:
        text_format = self.text_formats.get(format)
        stem = instance.name if self.model is Log else f"{instance.name}-{self.name}"
        return create_download_response(
            f"{stem}.{text_format.extension if text_format else format}",
            text_format.content_type if text_format else FORMATS[format],
            lambda file: self.write(file, instance, format, **options),
        )


EXPORTS = [
    Export(Log, "log", get_log_table),
    Export(Study, "sample", get_sample_table, option_names=("unmasked",)),
    Export(Project, "workload", get_workload_table, option_names=("since", "until")),
    Export(Study, "labels", get_labels_table),
    Export(Study, "results", get_results_table),
    Export(Study, "bad_cases", cases.build_study_case_table),
    Export(Project, "bad_cases", cases.build_project_case_table),
    Export(
        Project,
        "training",
        cases.build_training_table,
        text_formats={
            "rasa": TextFormat(render_rasa_yaml, "yml", "application/yaml"),
            "chat": TextFormat(render_chat_samples, "chat.jsonl", FORMATS["jsonl"], ("unmasked",)),
            "preference": TextFormat(
                render_preference_pairs, "preference.jsonl", FORMATS["jsonl"], ("unmasked",)
            ),
        },
    ),
    Export(Project, "dictionary", cases.build_dictionary_table),
]


def get_exports(model: type[Named]) -> dict[str, Export]:
    return {export.name: export for export in EXPORTS if export.model is model}
