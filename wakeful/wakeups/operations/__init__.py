"""What people and agents do to a wake-up. Every way in calls these."""
