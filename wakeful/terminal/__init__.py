"""The everyday commands: a thin client of REST, which starts quickly because it loads no Django."""
