from wakeful.db.ids import ordered_id


def new_delivery_id() -> str:
    """A released migration names this function."""
    return ordered_id("del")
