"""Reads plain words as a rule, a task and options. It refuses, with a reason, rather than err."""

from wakeful.language.edits.reading import Present, read_edit
from wakeful.language.facts import NotUnderstood
from wakeful.language.reading import Reading, read_request

__all__ = ["NotUnderstood", "Present", "Reading", "read_edit", "read_request"]
