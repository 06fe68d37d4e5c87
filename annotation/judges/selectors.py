from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from annotation.judges.models import Judge
from annotation.studies.models import Judgement, Source, Study
from evalsite.accounts.models import User
from evalsite.core.errors import InputError


def get_judge(study: Study, name: str) -> Judge:
    if "\0" not in name and (judge := study.judges.filter(name=name).first()):
        return judge
    raise InputError(_("The study has no judge named “%(name)s”.") % {"name": name})


def get_convertible_annotators(study: Study) -> QuerySet[User]:
    """Those with judgements in the study who have never used the queue."""
    judgements = Judgement.objects.current().filter(item__study=study)
    in_queue = Judgement.objects.filter(user=OuterRef("pk"), source=Source.QUEUE)
    users = User.objects.filter(pk__in=judgements.values("user"))
    return users.filter(~Exists(in_queue)).order_by("username")
