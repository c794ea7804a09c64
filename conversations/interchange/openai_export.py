from conversations import transcript
from conversations.llm import chat_request
from conversations.llm.request import Json, Request, Workaround
from conversations.models import Conversation, Round, Snapshot


def as_openai(conversation: Conversation, with_private_prompt: bool, leaf: int | None = None) -> Json:
    """A branch, by default the one on show, as the `messages` and `tools` of a Chat Completions request."""
    path = conversation.tree().path_to(leaf or conversation.head_id)
    rounds = Round.objects.filter(turn__in=path).select_related("prompt", "options", "turn__assistant")
    last = rounds.defer("draft").order_by("pk").last()
    options = last.options.value if last else {"author": ""}
    offered = Snapshot.objects.filter(pk__in=rounds.values("tools")).order_by("pk")
    tools = {tool["name"]: tool for snapshot in offered for tool in snapshot.value}
    request = Request(
        model=last.model if last else "",
        history=[
            entry for turn in transcript.closed_turns(path, options | {"api": "chat"}) for entry in turn
        ],
        prompt=last.prompt.value if last and (with_private_prompt or not last.has_private_prompt) else "",
        tools=list(tools.values()),
        workarounds=frozenset([Workaround.NO_PRIVATE_FIELDS]),
    )
    body = chat_request.body(request)
    return {key: body[key] for key in ("messages", "tools") if key in body}
