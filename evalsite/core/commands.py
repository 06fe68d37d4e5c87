from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import IO, Any, cast

from django.core.management.base import BaseCommand, CommandError

from evalsite.core.errors import InputError


class Command(BaseCommand):
    """Results go to standard output, notes to standard error, and bad input exits 1."""

    requires_system_checks = []  # they would load every view

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute(*args, **options)
        except InputError as error:
            raise CommandError(error) from error

    @contextmanager
    def open_binary_output(self, format: str) -> Iterator[IO[bytes]]:
        """Standard output, for a file of this format."""
        if format in ("xlsx", "parquet") and self.stdout.isatty():
            raise InputError(f"--format {format} is binary. Add “> FILE.{format}” to the command.")
        if hasattr(self.stdout, "buffer"):
            yield cast(IO[bytes], self.stdout.buffer)
        else:  # `call_command` may pass a text stream without a buffer
            yield (stream := BytesIO())
            self.stdout.write(stream.getvalue().decode(), ending="")

    def write_note(self, text: str) -> None:
        self.stderr.write(text, style_func=str)

    def report_progress(self, done: float, step: str = "") -> None:
        """A `Progress` that draws a bar, if standard error is a terminal."""
        if self.stderr.isatty():
            bar = f"[{'#' * round(done * 30):<30}] {done:4.0%} {step}" if done < 1 else ""
            self.stderr.write(f"\r\033[K{bar}", style_func=str, ending="")
