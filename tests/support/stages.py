"""Making one stage of a run's life raise, for some runs only."""

from django.utils.module_loading import import_string

STAGES = {
    "claim": "wakeful.runs.state.start",
    "guard": "wakeful.runs.guards._is_paused",
    "brief": "wakeful.runs.briefs.token_for",
    "call": "wakeful.runs.calls.hooks_of",
    "settle": "wakeful.runs.state.finish",
    "follow": "wakeful.runs.follow._after_run",
    "notify": "wakeful.runs.posts._addressed",
}


def raising(stage):
    """The stage's function, changed to raise for each run whose `data` is the stage's name."""
    original = import_string(STAGES[stage])

    def changed(*arguments):
        for each in arguments:
            if type(each).__name__ == "Execution" and each.data_json == f'"{stage}"':
                raise ZeroDivisionError("Oops")
        return original(*arguments)

    return changed
