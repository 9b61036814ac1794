from django.urls import path

from timers import views

urlpatterns = [
    path("timers/new", views.compose, name="new-timer"),
    path("start/<name>", views.say_hello, name="say-hello"),
]
