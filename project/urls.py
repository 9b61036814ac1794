"""The routes of the REST API, the pages and the admin."""

from django.contrib import admin
from django.urls import include, path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.routers import SimpleRouter

from reminders.api import OwnReminderViewSet, ReminderViewSet
from schedules.api import PreviewView, ScheduleViewSet
from timers.api import TimerViewSet
from wakeful.console.views.inbox import InboxView
from wakeful.members.api.accounts import AgentViewSet, KeyViewSet, MeView, TeamViewSet
from wakeful.members.api.conversations import ConversationViewSet, MessageViewSet
from wakeful.members.api.users import ExportView, TokenView, UserView
from wakeful.notifications.api import ChannelViewSet
from wakeful.runs.api.executions import ExecutionViewSet, WorktreesView
from wakeful.runs.api.pauses import PauseView, ResumeView
from wakeful.upkeep.monitoring import HealthView, MetricsView
from wakeful.upkeep.records import AuditViewSet, ReportView
from wakeful.wakeups.interfaces.api import AllKindsViewSet, CheckViewSet
from wakeful.wakeups.interfaces.events import EventViewSet, HookView, SourceViewSet

api = SimpleRouter(trailing_slash=False, use_regex_path=False)
api.register("agents", AgentViewSet, "agent")
api.register("agents/<str:name>/reminders", ReminderViewSet, "reminder")
api.register("audit", AuditViewSet, "audit")
api.register("channels", ChannelViewSet, "channel")
api.register("checks", CheckViewSet, "check")
api.register("conversations", ConversationViewSet, "conversation")
api.register("conversations/<str:id>/messages", MessageViewSet, "message")
api.register("events", EventViewSet, "event")
api.register("executions", ExecutionViewSet, "execution")
api.register("keys", KeyViewSet, "key")
api.register("reminders", OwnReminderViewSet, "own-reminder")
api.register("schedules", ScheduleViewSet, "schedule")
api.register("sources", SourceViewSet, "source")
api.register("teams", TeamViewSet, "team")
api.register("timers", TimerViewSet, "timer")
api.register("wakeups", AllKindsViewSet, "wakeup")

schema = SpectacularAPIView.as_view(content_negotiation_class=DefaultContentNegotiation)

admin.autodiscover()

urlpatterns = [
    path("api/", include(api.urls)),
    path("api/agents/<str:name>/conversations/<path:key>/export", ExportView.as_view()),
    path("api/agents/<str:name>/conversations/<path:key>", UserView.as_view()),
    path("api/agents/<str:name>/tokens", TokenView.as_view()),
    path("api/folder", ConversationViewSet.as_view({"post": "folder"})),
    path("api/inbox", InboxView.as_view()),
    path("api/me", MeView.as_view()),
    path("api/pause", PauseView.as_view()),
    path("api/resume", ResumeView.as_view()),
    path("api/preview", PreviewView.as_view()),
    path("api/report", ReportView.as_view()),
    path("api/worktrees", WorktreesView.as_view()),
    path("api/schema", schema, name="schema"),
    path("docs", SpectacularSwaggerSplitView.as_view(url_name="schema")),
    path("health", HealthView.as_view()),
    path("hooks/<str:token>", HookView.as_view()),
    path("metrics", MetricsView.as_view()),
    path("", include("schedules.views")),
    path("", include("timers.views")),
    path("", include("wakeful.console.urls")),
    path("admin/", admin.site.urls),
]

handler404 = "wakeful.api.views.not_found"
handler500 = "wakeful.api.views.server_error"

admin.site.site_title = admin.site.site_header = "Wakeful"
admin.site.index_title = "Administration"
admin.site.enable_nav_sidebar = False  # The admin's lists need the sidebar's width.
