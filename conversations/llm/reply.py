"""A model's reply while it arrives. Each wire format subclasses Reply to read its events."""

from dataclasses import dataclass, field

from conversations.llm import think_tags
from conversations.llm.causes import Cause
from conversations.llm.errors import ProviderError
from conversations.llm.request import Json
from conversations.llm.text import StreamedText, clean, clean_json

ORDINARY_ENDINGS = {
    *("", "stop", "tool_calls", "function_call", "length", "max_tokens", "model_length"),
    *("end_turn", "tool_use", "stop_sequence", "eos", "eos_token", "complete", "completed"),
}
CUT_ENDINGS = ("length", "max_tokens", "model_length")


@dataclass(eq=False)
class ReplyCall:
    arguments: StreamedText
    id: str = ""
    name: str = ""
    kind: str = "function"
    private: Json = field(default_factory=dict)
    hosted_output: str = ""
    hosted_files: dict[str, bytes] = field(default_factory=dict)
    hosted_failed: bool = False


class Reply:
    def __init__(self, secret: str = "") -> None:
        self.secret = secret
        self.text = StreamedText(secret)
        self.reasoning = StreamedText(secret)
        self.content = think_tags.Sorter(self.text, self.reasoning)
        self.tool_names: list[str] = []
        self.calls: list[ReplyCall] = []
        self.max_calls = 640
        self.private: Json = {}
        self.input_tokens: int | None = None
        self.output_tokens: int | None = None
        self.finish_reason = ""
        # As the provider names this reply, and the model that made it.
        self.response_id = ""
        self.response_model = ""
        self.citations: list[Json] = []
        self.is_thinking = False
        self.saw_done = False

    def feed(self, event: Json) -> None:
        raise NotImplementedError

    def finish(self) -> None:
        """Settle the reply once the stream has closed. Raises unless it is whole and says something."""
        self._settle_content()
        self.private = clean_json(self.private, self.secret)
        self.citations = clean_json(self.citations, self.secret)
        for call in self.calls:
            call.id = clean(call.id, self.secret)
            call.name = clean(call.name, self.secret)
            call.private = clean_json(call.private, self.secret)
            call.hosted_output = clean(call.hosted_output, self.secret)
        if self.finish_reason not in ORDINARY_ENDINGS:
            reason = clean(self.finish_reason, self.secret)
            raise ProviderError.from_body(f"The reply ended early, with the reason: {reason}")
        # Some servers never give a finish reason.
        if not (self.finish_reason or self.saw_done or self.output_tokens is not None):
            raise ProviderError(Cause.BROKEN, "The stream closed before the reply was complete.")
        if not self.text.read(final=True).strip() and all(call.kind == "hosted" for call in self.calls):
            reason = "reached its token limit before it answered" if self.was_cut else "sent an empty reply"
            raise ProviderError(Cause.BROKEN, f"The model {reason}.")

    def _settle_content(self) -> None:
        self.content.flush()
        if not self.reasoning.read() and think_tags.lone_closer(self.text.read()):
            text, reasoning = think_tags.split(self.text.read(final=True))
            self.text = StreamedText(self.secret)
            self.text.add(text)
            self.reasoning.add(reasoning)

    def identify(self, response: Json) -> None:
        self.response_id = clean(str(response.get("id") or ""), self.secret)[:200]
        self.response_model = clean(str(response.get("model") or ""), self.secret)[:200]

    @property
    def size(self) -> int:
        """Grows with every sign of real progress."""
        arguments = sum(1 + len(call.name) + len(call.arguments.read()) for call in self.calls)
        return (
            len(self.text.read())
            + len(self.reasoning.read())
            + arguments
            + len(self.private.get("reasoning_details", ()))
        )

    def is_flowing(self) -> bool:
        return bool(self.text.read() or self.reasoning.read()) and not (self.finish_reason or self.saw_done)

    @property
    def was_cut(self) -> bool:
        return self.finish_reason in CUT_ENDINGS

    def draft(self, final: bool = False) -> Json:
        calls = [
            {
                "name": clean(call.name, self.secret),
                "arguments": call.arguments.read(final),
                "kind": call.kind,
            }
            for call in self.calls
        ]
        return {"text": self.text.read(final), "reasoning": self.reasoning.read(final), "calls": calls}

    def open_call(self, kind: str = "function") -> ReplyCall:
        if len(self.calls) >= self.max_calls:
            self.calls = []
            detail = f"The model made over {self.max_calls} calls (TRACECHAT_MAX_CALLS_PER_ROUND)."
            raise ProviderError(Cause.BROKEN, detail)
        self.calls.append(ReplyCall(StreamedText(self.secret), kind=kind))
        return self.calls[-1]

    def count(self, input_tokens: object, output_tokens: object) -> None:
        """Counts may be running totals, so the last one wins."""
        if isinstance(input_tokens, int) and 0 <= input_tokens < 2**31:
            self.input_tokens = input_tokens
        if isinstance(output_tokens, int) and 0 <= output_tokens < 2**31:
            self.output_tokens = output_tokens
