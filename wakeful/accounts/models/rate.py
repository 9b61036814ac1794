from django.db import models


class Rate(models.Model):
    """The requests of one key in one minute, as far as the web processes have reported them."""

    digest = models.CharField(max_length=64, primary_key=True)
    began_at = models.DateTimeField()
    count = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return self.digest[:10]
