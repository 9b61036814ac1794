"""Operations on people, agents and teams, and on the conversations that they belong to.

Each operation also updates the affected wake-ups and runs, in the same transaction.
"""
