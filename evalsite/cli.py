"""The `evalsite` command: Django's own, on a data directory that sets itself up."""

import atexit
import gc
import io
import os
import sys
lazy from importlib.metadata import version

lazy import django
lazy from django.core.exceptions import ImproperlyConfigured
lazy from django.core.management import execute_from_command_line, get_commands, load_command_class
lazy from django.db import OperationalError

lazy from evalsite.ops.auto_migration import migrate_if_needed

PACKAGES = ("evalsite.", "annotation.", "metrics.")
GC_THRESHOLD = 50_000  # allocations; a command imports as many objects as `django.setup`
COMMANDS_WITHOUT_MIGRATION = {
    "check",
    "compilemessages",
    "makemessages",
    "makemigrations",
    "migrate",
}


def main() -> None:
    gc.disable()  # imports create little garbage, so collection only slows start-up
    for stream in (sys.stdout, sys.stderr):  # logs hold any language, whatever the locale
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    try:
        django.setup()
        gc.freeze()
        gc.set_threshold(GC_THRESHOLD)
        gc.enable()
        atexit.register(gc.freeze)  # or the interpreter traverses every object as it exits
        _run_command(*sys.argv[1:])
    except BrokenPipeError:  # as after `| head`; the flush at exit would raise it again
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except BaseException as error:
        if _is_caused_by_interrupt(error):
            sys.exit(130)
        if "--traceback" in sys.argv or not isinstance(
            error, ImproperlyConfigured | OperationalError | OSError
        ):
            raise
        sys.exit(f"Database error: {error}" if isinstance(error, OperationalError) else str(error))


def _is_caused_by_interrupt(error: BaseException | None) -> bool:
    """Cleanup after Ctrl-C can raise another exception, as in an interrupted transaction."""
    while error and not isinstance(error, KeyboardInterrupt):
        error = error.__context__
    return error is not None


def _run_command(name: str = "help", *arguments: str) -> None:
    if name in ("help", "--help", "-h") and not arguments:
        print(_format_help())
    elif name in ("version", "--version"):
        print(version("evalsite"))
    else:
        if name not in COMMANDS_WITHOUT_MIGRATION and not {"help", "--help", "-h"} & {
            name,
            *arguments,
        }:
            migrate_if_needed()
        execute_from_command_line(sys.argv)


def _format_help() -> str:
    """Evalsite's commands with what each does, where Django would list fifty bare names."""
    summaries = {
        name: load_command_class(app, name).help.partition(". ")[0].removesuffix(".")
        for name, app in get_commands().items()
        if app.startswith(PACKAGES)
    } | {"createsuperuser": "Make an admin", "changepassword": "Set somebody's password"}
    return "\n".join(
        [
            "Usage: evalsite COMMAND [--help]\n",
            *(f"  {name:20}{text}" for name, text in sorted(summaries.items())),
            "\nDjango's own commands work too: `evalsite help --commands` lists them.",
        ]
    )
