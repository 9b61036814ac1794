#!/usr/bin/env python
"""Django's commands and Wakeful's own; `wakeful` is the same program."""

from project.management.main import manage

if __name__ == "__main__":
    manage()
