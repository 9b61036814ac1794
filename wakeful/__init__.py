"""The core that reminders, timers and schedules are built on. See docs/architecture.md."""
