"""The everyday commands: a thin client of REST.

They load no Django, so that they start quickly. For that reason they also use Click, where the
host's commands use Typer, which loads Pydantic.
"""
