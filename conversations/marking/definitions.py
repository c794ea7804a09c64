"""What the definitions that a model was offered say about its calls."""

import json
from collections.abc import Callable

from conversations.llm.literals import structure
from conversations.llm.request import Json
from conversations.models import Round, ToolCall
from conversations.models.tool_call import INVALID
from conversations.sources.fields import fields_of
from tools import arguments

# An imported file brings its own schemas. After this many have run out of time, no more are tried.
MAX_SLOW_CHECKS = 3


class Definitions:
    def __init__(self, tools_of: Callable[[Round], list[Json]]) -> None:
        self.tools_of = tools_of
        self.by_snapshot: dict[str, dict[str, Json]] = {}
        self.slow_checks = 0

    def choices(self, call: ToolCall, round_: Round) -> set[str]:
        """Values that the schema itself offers. An example in a description is none: models copy those."""
        schema = self._offered(round_).get(call.name, {})
        return {
            field.content if isinstance(field.content, str) else json.dumps(field.content)
            for field in fields_of(schema)
            if "enum" in field.path[-2:] or field.path[-1] in ("const", "default")
        }

    def rule_out(self, call: ToolCall, round_: Round) -> bool:
        """Whether the tool is unknown or the arguments do not fit. Our engine has checked its own calls."""
        is_from_elsewhere = call.origin == ToolCall.Origin.IMPORT and round_.started_at is None
        if call.failure in INVALID or not is_from_elsewhere or call.is_hosted:
            return call.failure in INVALID
        offered = self._offered(round_)
        if offered and call.name not in offered:
            return True
        return not call.freeform and not self._fits(call, offered.get(call.name, {}).get("parameters"))

    def _fits(self, call: ToolCall, schema: object) -> bool:
        try:
            written = structure(call.arguments)  # another program may take a Python repr
            given = written if isinstance(written, dict) else arguments.decode_object(call.arguments)
            if isinstance(schema, dict) and self.slow_checks < MAX_SLOW_CHECKS:
                arguments.schema_validator(schema)(given)
        except arguments.TooSlowToCheck:
            self.slow_checks += 1
        except arguments.BadArguments:
            return False
        except Exception:  # a broken schema is no fault of the call's
            return True
        return True

    def _offered(self, round_: Round) -> dict[str, Json]:
        if round_.tools_id not in self.by_snapshot:
            self.by_snapshot[round_.tools_id] = {
                str(tool.get("name")): tool for tool in self.tools_of(round_)
            }
        return self.by_snapshot[round_.tools_id]
