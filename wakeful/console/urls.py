from django.contrib.auth import views
from django.urls import path, reverse_lazy

welcome = views.PasswordResetConfirmView.as_view(
    template_name="console/welcome.html", post_reset_login=True, success_url=reverse_lazy("timers")
)

urlpatterns = [
    path("sign-in", views.LoginView.as_view(template_name="console/sign_in.html"), name="sign-in"),
    path("sign-out", views.LogoutView.as_view(), name="sign-out"),
    path("welcome/<uidb64>/<token>", welcome, name="welcome"),
]
