from django.apps import AppConfig


class RemindersConfig(AppConfig):
    name = "reminders"

    def ready(self) -> None:
        from reminders import tools  # noqa: F401  They declare themselves.
        from reminders.policy import ReminderPolicy
        from wakeful.wakeups.policy import register

        register(ReminderPolicy())
