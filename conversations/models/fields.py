"""Everything that a user, model or tool writes is stored through these.

PostgreSQL refuses NULs, and no database or request can carry a lone surrogate.
"""

from typing import TYPE_CHECKING, Any

from django.db import models

from conversations.llm.text import clean, clean_json

if TYPE_CHECKING:
    TextField = models.TextField[str, str]
else:
    TextField = models.TextField


class CleanText(TextField):
    def get_prep_value(self, value: Any) -> Any:
        return clean(value) if isinstance(value, str) else super().get_prep_value(value)

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        """The instance goes on to be shown and sent, so it must match the row."""
        value = self.get_prep_value(getattr(model_instance, self.attname))
        setattr(model_instance, self.attname, value)
        return value


class CleanJson(models.JSONField):
    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(clean_json(value))

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        value = clean_json(getattr(model_instance, self.attname))
        setattr(model_instance, self.attname, value)
        return value
