"""Runs a peer's own process: the `serve` of the module named."""

import sys
from importlib import import_module

import_module(sys.argv[1]).serve()
