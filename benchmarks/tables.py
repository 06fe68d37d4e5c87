"""Prints results as Markdown."""


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def print_header(*headings):
    print()
    print_row(*headings)
    print("|---" * len(headings) + "|")


def report_misses(misses):
    """Print the missed targets, and return the exit code."""
    print("\nMissed:\n" + "\n".join(misses) if misses else "\nEvery target is met.")
    return 1 if misses else 0
