from django.contrib.auth import views as auth
from django.urls import path, re_path, reverse_lazy
from django.views.generic import RedirectView

from wakeful.console.inbox import DISMISSABLE
from wakeful.console.views import (
    account,
    agents,
    chat,
    conversations,
    executions,
    inbox,
    overview,
    start,
    wakeups,
)
from wakeful.wakeups.operations.verbs import VERBS

welcome = auth.PasswordResetConfirmView.as_view(
    template_name="console/welcome.html",
    post_reset_login=True,
    post_reset_login_backend="django.contrib.auth.backends.ModelBackend",
    success_url=reverse_lazy("timers"),
)

urlpatterns = [
    path("", start.home, name="home"),
    path("start", start.start, name="start"),
    path("overview", inbox.overview, name="overview"),
    re_path(
        rf"^inbox/(?P<part>{'|'.join(DISMISSABLE)})/(?P<shown_at>\d{{1,13}})$",
        inbox.dismiss,
        name="dismiss",
    ),
    path("week", overview.week, name="week"),
    path("events", overview.events, name="events"),
    path("events/<id>", overview.event, name="event"),
    path("pause", inbox.pause, name="pause-all"),
    path("conversations/<id>/pause", inbox.pause, name="pause-all"),
    path("status", overview.status, name="status"),
    path("users", agents.users, name="users"),
    path("users/<id>/erase", agents.erase_one, name="erase"),
    path("favicon.ico", RedirectView.as_view(url="/static/console/icon.svg")),
    path("sign-in", auth.LoginView.as_view(template_name="console/sign_in.html"), name="sign-in"),
    path("sign-out", auth.LogoutView.as_view(), name="sign-out"),
    path("welcome/<uidb64>/<token>", welcome, name="welcome"),
    path("account", account.account, name="account"),
    path("account/zone", account.use_zone, name="use-zone"),
    path("keys/<prefix>/revoke", account.revoke, name="revoke"),
    re_path(r"^channels/(?P<id>\d+)/(?P<verb>test|remove)$", account.channel, name="channel"),
    re_path(
        r"^names/(?P<what>agents|conversations|members)/(?P<field>\w+)$",
        conversations.suggest,
        name="suggest",
    ),
    path("timers", overview.agenda, name="timers"),
    path("wakeups/<id>", wakeups.wakeup, name="wakeup"),
    path("wakeups/<id>/preview", wakeups.foresee, name="preview-edit"),
    path("wakeups/<id>/transfer", wakeups.hand_over, name="hand-over"),
    re_path(
        rf"^wakeups/(?P<id>\w+)/(?P<verb>autonomy|{'|'.join(VERBS)})$", wakeups.steer, name="steer"
    ),
    re_path(
        r"^wakeups/(?P<id>\w+)/(?P<verb>postpone|pause)/when$",
        wakeups.steer_with_time,
        name="steer-with-time",
    ),
    re_path(r"^(?P<kind>[a-z]+)s/(?P<id>\w+)/edit$", wakeups.edit_one, name="edit"),
    path("conversations", conversations.conversations, name="conversations"),
    path("conversations/<id>", chat.conversation, name="conversation"),
    path("conversations/<id>/say", chat.say, name="say"),
    path("conversations/<id>/timers", chat.timers_here, name="timers-here"),
    path("conversations/<id>/threads", chat.threads, name="threads"),
    path("conversations/<id>/members", conversations.members, name="members"),
    path("conversations/<id>/members/<name>/remove", conversations.remove, name="remove-member"),
    path("conversations/<id>/delete", conversations.remove, name="delete-conversation"),
    path("executions", executions.executions, name="executions"),
    path("executions/<id>", executions.execution, name="execution"),
    path("executions/<id>/steps/<int:after>", executions.steps, name="steps"),
    path("executions/<id>/answer/<question>", executions.answer, name="answer"),
    re_path(r"^executions/(?P<id>\w+)/(?P<verb>retry|cancel)$", executions.control, name="control"),
    path("agents", agents.agents, name="agents"),
    path("agents/<name>", agents.agent, name="agent"),
    re_path(
        r"^agents/(?P<name>[^/]+)/(?P<verb>on|off|test|retry)$",
        agents.control,
        name="control-agent",
    ),
]
