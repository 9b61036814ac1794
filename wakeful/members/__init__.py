"""People, agents and teams, and the conversations that they join, talk in and leave.

Each operation here also makes wake-ups and runs follow its change, in the same transaction.
"""
