"""The everyday commands: a thin REST client that loads no Django, so that it starts quickly."""
