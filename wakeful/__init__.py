"""What reminders, timers and schedules stand on. A package imports only those below it."""
