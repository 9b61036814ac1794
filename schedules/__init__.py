"""Schedules: any rule, asked for in plain words."""
