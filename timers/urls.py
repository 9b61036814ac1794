from django.urls import path

from timers import views

urlpatterns = [
    path("timers", views.timers, name="timers"),
    *(
        path(f"timers/<str:id>/{verb}", views.change, {"verb": verb}, f"{verb}-timer")
        for verb in views.VERBS
    ),
]
