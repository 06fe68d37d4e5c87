import json

import pytest

from tests.support.dialogues import format_corpus, generate_chinese_dialogues


@pytest.fixture
def score_text(run_command):
    """Runs `score_text` and returns its JSON."""
    return lambda *arguments: json.loads(run_command("score_text", *arguments, "--format", "json"))


@pytest.fixture
def format_conllu():
    """Writes a parse from words such as `cat/3`, a form and its head."""

    def parse(words):
        columns = (word.rsplit("/", 1) for word in words.split())
        lines = (f"{n}\t{f}\t_\t_\t_\t_\t{h}\t_\t_\t_\n" for n, (f, h) in enumerate(columns, 1))
        return "".join(lines) + "\n"

    return parse


@pytest.fixture
def published_example(write_file, format_conllu):
    """The example of Bangalore, Rambow and Whittaker: generated text, reference and parse."""
    parse = format_conllu("There/5 was/5 no/5 cost/5 estimate/0 for/5 the/9 second/9 phase/6")
    return (
        write_file("generated.txt", "There was estimate for phase the second no cost\n"),
        write_file("reference.txt", "There was no cost estimate for the second phase\n"),
        write_file("trees.conllu", parse),
    )


@pytest.fixture
def corpus_path(write_file):
    return write_file("corpus.txt", format_corpus(generate_chinese_dialogues(150)))


@pytest.fixture
def two_model_log(run_command, write_file):
    """A log in which x's ratings rise with its accuracy, and y has one reply missing."""
    rows = [
        {"query": f"q{n}", "gold": "a b c d" if n else "", "x": " ".join("abcd"[:n])}
        | {"y": "a b c d", "xh": 1 + n, "yh": 5, "length": n * n}
        for n in range(5)
    ]
    del rows[2]["y"]
    path = write_file("log.jsonl", "\n".join(map(json.dumps, rows)))
    scores = ["--score=x.human=xh", "--score=y.human=yh", "--score=length=length"]
    run_command(
        "import_log", path, "--name", "chat", "--project", "bot", "--reference", "gold", *scores
    )


@pytest.fixture
def sfres_log(run_command, shared_directory):
    columns = ["--query=source", "--model=system_output", "--reference=reference"]
    scores = ["--score=human=scores.naturalness", "--score=unieval=predict_scores.naturalness"]
    run_command(
        "import_log",
        shared_directory / "data/unieval/sfres.json",
        "--name=sfres",
        *columns,
        *scores,
    )
