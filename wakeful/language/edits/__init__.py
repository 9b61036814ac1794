"""An edit in words says only what is new."""
