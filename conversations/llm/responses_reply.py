"""Assembles a Responses API stream."""

from itertools import count

from conversations.llm import hosted
from conversations.llm.errors import ProviderError
from conversations.llm.reply import Reply, ReplyCall
from conversations.llm.request import Json
from conversations.llm.text import StreamedText

KINDS = {"function_call": "function", "custom_tool_call": "custom"}


class ResponsesReply(Reply):
    def __init__(self, secret: str = "") -> None:
        super().__init__(secret)
        self._calls: dict[object, ReplyCall] = {}
        self._items: dict[object, Json] = {}
        self._streamed: set[object] = set()
        self._slots: dict[object, int] = {}
        self._new_slots = count(1)

    def feed(self, event: Json) -> None:
        index = self._slot(event)
        self._note_thinking(event)
        match event.get("type", "").removeprefix("response."):
            case "output_text.delta" | "refusal.delta":
                self._add_text(index, event["delta"])
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                self.reasoning.add(event["delta"])
            case "reasoning_summary_part.added" if self.reasoning.read():
                self.reasoning.add("\n\n")
            case "function_call_arguments.delta" | "custom_tool_call_input.delta":
                self._calls[index].arguments.add(event["delta"])
            case "output_item.added":
                self._open_item(index, event["item"])
            case "output_item.done":
                self._close_item(index, event["item"])
            case "completed" | "incomplete" | "failed":
                self._close(event["response"])
            case "error":
                raise ProviderError.from_body(event)
            case "" if event.get("error") or event.get("object") == "response":
                self._close(event)

    def finish(self) -> None:
        items = list(self._items.values())
        reasoning = [item for item in items if item["type"] == "reasoning"]
        # With nothing stored at the provider, reasoning can only go back in its encrypted form.
        if (
            all(item.get("encrypted_content") for item in reasoning)
            and self._calls.keys() <= self._items.keys()
        ):
            self.private = {"items": items}
        self.citations = hosted.citations(items, self.text.read(final=True))
        super().finish()

    @property
    def size(self) -> int:
        return super().size + len(self._items)

    def _note_thinking(self, event: Json) -> None:
        """Reasoning and the provider's own tools send nothing while they work, or only keep-alives."""
        match event.get("type"):
            case "response.output_item.added":
                self.is_thinking = event["item"]["type"] not in ("message", *KINDS)
            case "response.output_item.done":
                self.is_thinking = False
            case "keepalive" if not self.text.read():
                self.is_thinking = True

    def _slot(self, event: Json) -> int:
        """Which item an event is about. Some servers repeat the index, and others change the id."""
        kind = event.get("type", "")
        index = event.get("output_index")
        item_id = event.get("item_id") or (event.get("item") or {}).get("id") or index
        if item_id is None and "item" not in event and "delta" not in event:
            return 0
        slot = self._slots.get(item_id, self._slots.get(index))
        if (
            slot is None
            or kind.endswith("item.added")
            or (kind.endswith("item.done") and slot in self._items)
        ):
            slot = self._slots[item_id] = self._slots[index] = next(self._new_slots)
        return slot

    def _add_text(self, index: object, text: str) -> None:
        if index not in self._streamed and self._streamed:
            self.content.add("\n\n")
        self._streamed.add(index)
        self.content.add(text)

    def _open_item(self, index: object, item: Json) -> ReplyCall | None:
        if not item["type"].endswith("_call"):
            return None
        if index not in self._calls:
            self._calls[index] = self.open_call(KINDS.get(item["type"], "hosted"))
        call = self._calls[index]
        call.id = item.get("call_id") or call.id or item.get("id") or ""
        call.name = item.get("name") or call.name or item["type"].removesuffix("_call")
        return call

    def _close_item(self, index: object, item: Json) -> None:
        """The finished item replaces whatever its deltas said."""
        self._items[index] = item
        if item["type"] == "message" and index not in self._streamed:
            self._add_text(index, "".join(p.get("text") or p.get("refusal") or "" for p in item["content"]))
        if call := self._open_item(index, item):
            call.arguments = StreamedText(self.secret)
            if call.kind == "hosted":
                hosted.describe(call, item)
            else:
                call.arguments.add(item.get("arguments") or item.get("input") or "")

    def _close(self, response: Json) -> None:
        self.identify(response)
        usage = response.get("usage") or {}
        self.count(usage.get("input_tokens"), usage.get("output_tokens"))
        if response.get("error") or response.get("status") == "failed":
            raise ProviderError.from_body(response.get("error"))
        if not self._items:
            for index, item in enumerate(response.get("output") or []):
                self._close_item(self._slot({"output_index": index, "item": item}), item)
        reason = (response.get("incomplete_details") or {}).get("reason") or "stop"
        self.finish_reason = "length" if reason == "max_output_tokens" else str(reason)
