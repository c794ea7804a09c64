from collections.abc import Callable
from dataclasses import dataclass

from conversations.llm import chat_request, responses_request
from conversations.llm.chat_reply import ChatReply
from conversations.llm.reply import Reply
from conversations.llm.request import Json, Request
from conversations.llm.responses_reply import ResponsesReply


@dataclass(frozen=True)
class WireFormat:
    path: str
    history_key: str
    body: Callable[[Request], Json]
    reply: type[Reply]


CHAT = WireFormat("/chat/completions", "messages", chat_request.body, ChatReply)
RESPONSES = WireFormat("/responses", "input", responses_request.body, ResponsesReply)
FORMATS = {"chat": CHAT, "responses": RESPONSES, "demo": CHAT}
