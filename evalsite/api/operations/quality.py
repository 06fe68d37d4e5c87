from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from annotation.quality import admission, gold
from annotation.quality.models import GoldItem, QualityPolicy
from annotation.studies.models import Study
from evalsite.accounts.access import Request
from evalsite.api.lookups import get_named_object
from evalsite.api.schemas import Input, paginate_list
from evalsite.core.errors import InputError
from evalsite.pages.quality.forms import PolicyForm
from evalsite.projects.models import Project

router = Router()


class PolicyIn(Input):
    qualification_size: int = 0
    check_percent: int = 0
    pass_percent: int = 80


class PolicyOut(Schema):
    qualification_size: int
    check_percent: int
    pass_percent: int


class GoldIn(Input):
    row: int = Field(ge=1, lt=2**31, description="A drawn row of the log, from 1")
    explanation: str


class GoldOut(Schema):
    study: str = Field(validation_alias="item.study.name")
    row: int = Field(validation_alias="item.row_number")
    explanation: str


@router.get("projects/{name}/quality", response=PolicyOut)
def get_quality_policy(request: Request, name: str) -> QualityPolicy:
    return admission.get_policy(get_named_object(request, Project, name).pk)


@router.put("projects/{name}/quality", response=PolicyOut)
def set_quality_policy(request: Request, name: str, body: PolicyIn) -> QualityPolicy:
    """Sets the qualification's size, the share of gold items in queues and the pass mark."""
    policy = get_quality_policy(request, name)
    for field, errors in PolicyForm(body.model_dump(), instance=policy).errors.items():
        raise InputError(f"{field}: {errors[0]}")
    admission.save_policy(policy)
    return policy


@router.get("projects/{name}/gold", response=list[GoldOut])
@paginate_list
def list_gold_items(request: Request, name: str) -> QuerySet[GoldItem]:
    items = gold.filter_active_gold(get_named_object(request, Project, name).pk)
    return items.select_related("item__study").order_by("pk")


@router.post("studies/{name}/gold", response=GoldOut)
def mark_gold_item(request: Request, name: str, body: GoldIn) -> GoldItem:
    """The row's item must have a final judgement."""
    items = get_named_object(request, Study, name).items
    item = get_object_or_404(items, sampled_rows__row_number=body.row)
    return gold.mark_gold(item, explanation=body.explanation, user=request.user)
