#!/usr/bin/env python
"""Django's commands, and those of Wakeful's host. `wakeful` also has the everyday ones."""

from project.commands.main import manage

if __name__ == "__main__":
    manage()
