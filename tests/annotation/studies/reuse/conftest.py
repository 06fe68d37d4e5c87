import pytest

CORRECT = {"correct": (True,), "in_scope": True}
WRONG = {"correct": (False,), "in_scope": True}
Y_CORRECT = {"correct": (False, True), "in_scope": True, "preference": "good"}
ROWS = [("hello", "GREET"), ("price", "REFUND"), ("other", "A")]


@pytest.fixture
def create_tracking_study(build_study):
    return lambda name, rows=ROWS, **options: build_study(rows, "tracking", name, **options)


@pytest.fixture
def source_study(create_tracking_study, save_answer):
    """A finished study with two final judgements and one vote."""
    study = create_tracking_study("first")
    save_answer(study, "other", CORRECT)
    save_answer(study, "hello", CORRECT, final=True)
    save_answer(study, "price", WRONG, final=True)
    return study
