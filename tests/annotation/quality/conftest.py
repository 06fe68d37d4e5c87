import pytest

from annotation.quality.admission import get_policy, save_policy
from annotation.quality.gold import mark_gold
from annotation.studies.bulk import record_judgements
from annotation.studies.models import Judgement
from tests.annotation.queue.conftest import open_queue

__all__ = ["open_queue"]


@pytest.fixture
def settle_items(engineer):
    def settle_items(study, preference, items=None):
        finals = [
            Judgement(
                item=item,
                user=engineer,
                final=True,
                answers=study.questionnaire.validate(item, {"preference": preference}),
            )
            for item in items or study.items.all()
        ]
        record_judgements(study, finals)

    return settle_items


@pytest.fixture
def create_studies(make_study, settle_items, engineer):
    """The study "gold" has gold items on which Y is better, and the study "s" is open."""

    def create_studies(gold_count, item_count=20, **policy_fields):
        def create_study(name, count):
            rows = [
                (f"{name} query {n}", f"It is bad {n}.", f"It is good {n}.") for n in range(count)
            ]
            return make_study(rows, kind="preference", name=name)

        source = create_study("gold", gold_count)
        settle_items(source, "good")
        for item in source.items.all():
            mark_gold(item, explanation="Call 020 7946 0123: <b>good</b> wins.", user=engineer)
        policy = get_policy(source.log.project_id)
        vars(policy).update(policy_fields)
        save_policy(policy)
        return source, create_study("s", item_count)

    return create_studies
