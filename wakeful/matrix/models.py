from wakeful.db.ids import ordered_id


def new_delivery_id() -> str:
    """Return a delivery id. This function stays because a released migration refers to it."""
    return ordered_id("del")
