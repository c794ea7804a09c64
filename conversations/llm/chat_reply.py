"""Assembles a Chat Completions stream, whichever server's dialect it is in."""

import json
import re
from typing import Any

from conversations.llm import think_tags
from conversations.llm.errors import ProviderError
from conversations.llm.reply import Reply, ReplyCall
from conversations.llm.request import THOUGHT_IN_CONTENT, Json

REASONING_FIELDS = ("reasoning_content", "reasoning")
MAX_OPEN_DETAILS = 50
MAX_OBJECTS = 1000
NOT_SPACE = re.compile(r"\S")


class ChatReply(Reply):
    def __init__(self, secret: str = "") -> None:
        super().__init__(secret)
        self._indexes: list[object] = []
        self._reasoning_field = ""

    def feed(self, event: Json) -> None:
        choice = (event.get("choices") or [{}])[0] or {}
        usage = event.get("usage") or choice.get("usage") or (event.get("x_groq") or {}).get("usage")
        if usage:
            self.count(usage.get("prompt_tokens"), _output_tokens(usage))
        if not self.response_model:
            self.identify(event)
        # A server that ignores `stream` sends one whole message.
        if delta := choice.get("delta"):
            self._add_delta(delta)
        elif (message := choice.get("message")) and not self.size:
            calls = [call | {"index": n} for n, call in enumerate(message.get("tool_calls") or [])]
            self._add_delta(message | {"tool_calls": calls})
        if error := event.get("error") or choice.get("error"):
            raise ProviderError.from_body(error)
        if event.get("object") == "error":
            raise ProviderError.from_body(event)
        if reason := choice.get("finish_reason"):
            self.finish_reason = str(reason).lower()

    def finish(self) -> None:
        if self._reasoning_field and not (self._reasoning_field == "reasoning" and self.private):
            self.private[self._reasoning_field] = self.reasoning.read(final=True)
        assembled = self.calls
        self.calls = []
        for call in assembled:
            self._keep(call)
        if self.calls and self.content.tag:  # models that think between calls need it back, as they wrote it
            thought = self.content.tag + self.reasoning.read(final=True) + think_tags.TAGS[self.content.tag]
            self.private[THOUGHT_IN_CONTENT] = thought
        super().finish()

    def _add_delta(self, delta: Json) -> None:
        if content := delta.get("content") or delta.get("refusal"):
            self._add_content(content, self.content.add)
        if len(delta) == 1 and content:
            return
        present = [name for name in REASONING_FIELDS if isinstance(delta.get(name), str)]
        if present:
            name = next((name for name in present if delta[name]), self._reasoning_field or present[0])
            self._reasoning_field = name
            self.reasoning.add(delta.get(name) or "")
        for detail in delta.get("reasoning_details") or []:
            self._add_detail(detail)
        if delta.get("extra_content"):
            self.private["extra_content"] = delta["extra_content"]
        for piece in delta.get("tool_calls") or []:
            self._add_call_piece(piece)
        if delta.get("function_call"):
            self._add_call_piece({"function": delta["function_call"]})

    def _add_content(self, content: Any, add: Any) -> None:
        if isinstance(content, str):
            add(content)
            return
        for part in content:
            if part.get("thinking"):
                self._add_content(part["thinking"], self.reasoning.add)
            add(part.get("text") or "")

    def _add_detail(self, detail: Json) -> None:
        """Joins the pieces of a reasoning block, since providers take signed reasoning back only whole."""
        details = self.private.setdefault("reasoning_details", [])
        same = [
            d
            for d in details[-MAX_OPEN_DETAILS:]
            if all(d.get(key) == detail.get(key) for key in ("type", "index"))
        ]
        if not same or "data" in detail:
            details.append(dict(detail))
            return
        for key, value in detail.items():
            if value:
                same[-1][key] = (same[-1].get(key) or "") + value if key in ("text", "summary") else value

    def _add_call_piece(self, piece: Json) -> None:
        inner = piece.get("function") or piece.get("custom") or {}
        call_id = str(piece.get("id") or "")
        name = str(inner.get("name") or "")
        arguments = inner.get("arguments", inner.get("input"))
        text = arguments if isinstance(arguments, str | None) else json.dumps(arguments, ensure_ascii=False)
        call = self._nearest_call(piece.get("index"), call_id, name)
        if call is None or self._starts_another(call, call_id, name, text or ""):
            call = self.open_call()
            self._indexes.append(piece.get("index"))
        call.id = call.id or call_id
        call.name = _joined(call.name, name)
        call.arguments.add(text or "")
        if piece.get("custom"):
            call.kind = "custom"
        if piece.get("extra_content"):
            call.private["extra_content"] = piece["extra_content"]

    def _nearest_call(self, index: object, call_id: str, name: str) -> ReplyCall | None:
        """Index and id are only hints: servers omit them, repeat them, and change them mid-call."""
        calls = [call for call, at in zip(self.calls, self._indexes, strict=True) if index in (None, at)]
        if not calls and not name:
            calls = [
                c for c in self.calls if (c.id == call_id if call_id else not _objects(c.arguments.read()))
            ]
        return next((c for c in reversed(calls) if call_id and c.id == call_id), calls[-1] if calls else None)

    def _starts_another(self, call: ReplyCall, call_id: str, name: str, text: str) -> bool:
        """Whether this piece begins a new call, which only a piece with a name can do.

        It continues the old one if its name completes a tool's name, or if it brings more of the arguments.
        """
        if not (name and call.name):
            return False
        so_far = call.arguments.read()
        if name != call.name:
            is_unfinished = call.name not in self.tool_names and not so_far
            return not (
                is_unfinished and any(t.startswith(_joined(call.name, name)) for t in self.tool_names)
            )
        if not (call_id and call.id and call_id != call.id):
            return False
        if so_far:
            return not text or text.startswith("{") or call.kind == "custom" or bool(_objects(so_far))
        return not text or call.kind == "custom" or bool(_objects(text))

    def _keep(self, call: ReplyCall) -> None:
        """Some servers join several calls' arguments. Repeats, and an opening "{}", are dropped."""
        raw = call.arguments.read(final=True)
        objects = _objects(raw) if call.kind == "function" else []
        if len(objects) < 2:
            if call.name or raw:
                self.calls.append(call)
            return
        distinct = {json.dumps(value, sort_keys=True): text for text, value in objects if value}
        for n, arguments in enumerate(distinct.values() or ["{}"]):
            part = self.open_call()
            part.name = call.name
            part.arguments.add(arguments)
            if n == 0:
                part.id = call.id
                part.private = call.private


def _output_tokens(usage: Json) -> object:
    """Reasoning is billed as output. xAI and Gemini count it in the total, but not in the completion."""
    match usage:
        case {"prompt_tokens": int(prompt), "completion_tokens": int(completion), "total_tokens": int(total)}:
            uncounted = total - prompt - completion
            # Some gateways leave cached input out of the prompt in the same way.
            details = usage | (usage.get("prompt_tokens_details") or {})
            cached = [count for name, count in details.items() if "cache" in name and isinstance(count, int)]
            if prompt and uncounted > 0 and uncounted not in (*cached, sum(cached)):
                return completion + uncounted
    return usage.get("completion_tokens")


def _joined(name: str, more: str) -> str:
    return more if more.startswith(name) else name + more


def _objects(text: str) -> list[tuple[str, Json]]:
    """The JSON objects that make up a text, or none if it is anything else."""
    if not text.rstrip().endswith("}"):
        return []
    found: list[tuple[str, Json]] = []
    decoder = json.JSONDecoder()
    end = 0
    while start := NOT_SPACE.search(text, end):
        try:
            value, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            return []
        if not isinstance(value, dict) or len(found) == MAX_OBJECTS:
            return []
        found.append((text[start.start() : end], value))
    return found
