from project.management.base import as_command, single_command
from wakeful.cluster.sentinel import run_cluster

app = single_command()
Command = as_command(app)


@app.command()
def worker() -> None:
    """Run the cluster alone: it fires wake-ups and runs agents."""
    run_cluster()
