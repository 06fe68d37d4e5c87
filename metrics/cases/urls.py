from django.urls import include, path

from metrics.cases.views import editing, listing, regression

project_patterns = [
    path("", listing.list_cases, name="list"),
    path("triage/", listing.triage_cases, name="triage"),
    path("item/<int:pk>/", editing.edit_item_case, name="item_case"),
    path("<int:pk>/", editing.edit_stored_case, name="stored_case"),
    path("<int:pk>/delete/", editing.delete_case, name="delete"),
    path("corrected/", regression.show_regression_set, name="regression_set"),
    path("bad-cases.<slug:format>", listing.export_cases, name="export"),
]

app_name = "cases"
urlpatterns = [
    path("projects/<str:project>/cases/", include(project_patterns)),
    path("studies/<str:study>/causes/", regression.show_study_summary, name="study_causes"),
    path("logs/<str:log>/regression/", regression.show_log_summary, name="log_regression"),
    path("logs/<str:log>/regression/cases/", regression.list_checks, name="log_checks"),
]
