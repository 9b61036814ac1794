from django.db import models

from wakeful.runners.endpoints import Endpoint


class ModelAlias(models.Model):
    """A short name for a model at an OpenAI-compatible endpoint."""

    name = models.CharField(max_length=100, unique=True)
    endpoint = models.CharField(max_length=2000, help_text="Its base URL, often ending in /v1.")
    model = models.CharField(max_length=200, help_text="As the endpoint calls it.")
    key_variable = models.CharField(
        max_length=100, blank=True, help_text="The environment variable that holds its key."
    )
    input_price = models.FloatField(null=True, blank=True, help_text="USD a million tokens.")
    output_price = models.FloatField(null=True, blank=True, help_text="USD a million tokens.")

    class Meta:
        ordering = ["name"]
        verbose_name_plural = "model aliases"

    def __str__(self) -> str:
        return self.name

    def as_endpoint(self) -> Endpoint:
        return Endpoint(
            self.endpoint, self.model, self.key_variable, self.input_price, self.output_price
        )
