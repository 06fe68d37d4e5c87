"""Files with several valid readings, and the settings that a project remembers for them."""

import io
import json

import pytest
import xlsxwriter

from annotation.logs.errors import AmbiguityError
from annotation.logs.selectors import iter_rows
from annotation.outputs.types import Parse
from evalsite.core.errors import InputError


def write_workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


QUESTION, ANSWERED, FOLLOW_UP = ({"role": "user", "content": f"{n}?"} for n in (1, 2, 3))
ANSWER = {"role": "assistant", "content": "A"}
TABLE = [["query", "x"], ["hi", "a"]]
AMBIGUOUS_FILES = {
    "sheets.xlsx": (write_workbook(one=TABLE, two=[*TABLE, ["yo", "b"]]), "--sheet", "two", 2),
    "lists.json": (
        json.dumps({"dev": [{"query": "a"}], "test": [{"query": "b"}] * 3}),
        "--records",
        "test",
        3,
    ),
    "chats.json": (
        json.dumps({"a": [QUESTION], "b": [ANSWERED, ANSWER, FOLLOW_UP]}),
        "--messages",
        "b",
        2,
    ),
    "no-header.csv": (
        "2026-01-01 10:00,hi,Hello.\n2026-01-01 10:01,yo,Hey.\n",
        "--query",
        "(2)",
        2,
    ),
    "labels.csv": ("text,label,prediction\nhi,greet,greet\nsing,oos,\n", "--unparsed", "oos", 2),
}


@pytest.mark.parametrize("file", AMBIGUOUS_FILES)
def test_ambiguous_file_is_refused_with_candidates(import_content, run_command, write_file, file):
    content, option, value, row_count = AMBIGUOUS_FILES[file]
    with pytest.raises(AmbiguityError, match=option) as caught:
        import_content(content, file)
    assert value in [choice.value for choice in caught.value.choices]
    output = run_command("import_log", write_file(file, content), "--name", "a", option, value)
    assert f"Imported {row_count} rows" in output


def test_label_can_be_declared_an_ordinary_intent(import_rows):
    rows = import_rows("text,label,prediction\nsing,oos,ERROR\n", intents=["oos", "ERROR"])
    assert (rows[0].expected, rows[0].outputs) == (Parse("oos"), (Parse("ERROR"),))


def test_remembered_settings_include_the_sheet(import_content, read_columns):
    def build_week(query):
        return write_workbook(
            summary=[["query", "time", "n"], ["old", "", 1]],
            raw=[["query", "x"], [query, "a"]],
            copy=TABLE,
        )

    import_content(build_week("first"), "a.xlsx", project="shop", sheet="raw")
    assert read_columns(import_content(build_week("second"), "b.xlsx", project="shop")) == [
        "second"
    ]


def test_remembered_settings_hold_for_renamed_joined_files(import_content, write_file):
    main, answers = "id,query\n1,hi\n", write_file("a.csv", "id,first,second\n1,a,OOS\n")
    with pytest.raises(InputError, match="--model week1=COL"):
        import_content(main, project="shop", joins={"week1": answers})
    options = {"models": {"week1": "second"}, "unparsed": ["oos"]}
    import_content(main, project="shop", joins={"week1": answers}, **options)
    log = import_content(main, project="shop", joins={"week2": answers})
    assert (log.model_names, next(iter_rows(log)).outputs) == (["week2"], (Parse(),))


def test_sheet_applies_to_a_joined_workbook(import_content, write_file, read_columns):
    sheets = {name: [["query", "intent"], ["hi", name]] for name in ("draft", "final")}
    options = {"joins": {"y": write_file("y.xlsx", write_workbook(**sheets))}, "project": "shop"}
    with pytest.raises(InputError, match=r"The file of y: .*--sheet"):
        import_content("query\nhi\n", **options)
    with pytest.raises(InputError, match="no sheet “last”"):
        import_content("query\nhi\n", sheet="last", **options)
    for sheet in ("final", ""):  # the second import remembers it
        log = import_content("query\nhi\n", sheet=sheet, **options)
        assert read_columns(log, "intent_0") == ["final"]
