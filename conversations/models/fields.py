"""Everything that a user, model or tool writes is stored through these.

PostgreSQL refuses NULs, and no database or request can carry a lone surrogate.
"""

from typing import TYPE_CHECKING, Any

from django.db import models
from django.db.models.lookups import IContains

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


@CleanText.register_lookup
class Holds(IContains):
    """`icontains` for every alphabet: SQLite's LIKE ignores the case of ASCII letters only."""

    lookup_name = "holds"

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        text: str = self.rhs
        if connection.vendor != "sqlite" or all(c.isascii() or c.lower() == c.upper() for c in text):
            return IContains(self.lhs, text).as_sql(compiler, connection)
        column, parameters = compiler.compile(self.lhs)
        return f"{column} GLOB %s", [*parameters, f"*{''.join(map(_in_any_case, text))}*"]


def _in_any_case(character: str) -> str:
    cases = {each for each in (character, character.lower(), character.upper()) if len(each) == 1}
    return f"[{''.join(cases)}]" if len(cases) > 1 or character in "*?[" else character
