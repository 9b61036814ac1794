from django.urls import path

from timers import views

urlpatterns = [
    path("timers", views.timers, name="timers"),
    path("timers/<str:id>/cancel", views.cancel, name="cancel-timer"),
]
