"""The one engine behind reminders, timers and schedules. A kind supplies only its `Policy`."""
