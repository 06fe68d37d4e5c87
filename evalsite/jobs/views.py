from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from evalsite.accounts.access import Request, login_required
from evalsite.jobs import services
from evalsite.jobs.models import Job
from evalsite.jobs.selectors import get_job_for_user


@login_required
def show_job(request: Request, pk: int) -> HttpResponse:
    services.fail_abandoned_jobs()
    job = get_job_for_user(request.user, pk)
    if job.state == Job.State.DONE:
        if job.message:
            messages.success(request, job.message)
        return (HttpResponseClientRedirect if request.htmx else redirect)(job.result_url)
    return render(request, "jobs/detail.html", {"job": job})


@login_required
@require_POST
def cancel_job(request: Request, pk: int) -> HttpResponse:
    job = get_job_for_user(request.user, pk)
    services.cancel_job(job)
    return redirect(job)


@login_required
@require_POST
def retry_job(request: Request, pk: int) -> HttpResponse:
    job = get_job_for_user(request.user, pk)
    services.retry_job(job)
    return redirect(job)


@login_required
@require_POST
def dismiss_job(request: Request, pk: int) -> HttpResponse:
    job = get_job_for_user(request.user, pk)
    services.dismiss_job(job)
    return redirect(job.project or "pages:home")
