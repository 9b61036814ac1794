from django.urls import path

from schedules import views

urlpatterns = [
    path("schedules/new", views.compose, name="new-schedule"),
    path("schedules/preview", views.foresee, name="preview-schedule"),
]
