from argparse import SUPPRESS, ArgumentParser
from typing import Any

from django.core.management import BaseCommand

from wakeful.cluster.sentinel import run_cluster


class Command(BaseCommand):
    help = "Run the django-q2 cluster, which fires wake-ups and runs agents."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--parent", type=int, help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        run_cluster(options["parent"])
