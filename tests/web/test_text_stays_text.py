import io
import json
from dataclasses import replace
from html.parser import HTMLParser

import comrak

from conversations import actions, toolbox
from conversations.interchange.importing import import_file
from conversations.models import Assistant, Provider, Share, ToolCall
from tests.support.provider import DONE, calls, delta, piece, refuses, says
from tools.mcp.hub import Server

PLANTED = "\"'></textarea></title></script><planted hx-get=/x> hx-planted=1 {{ 7|add:7 }}"


class Markup(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.names = set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}


def test_markup_in_any_field_stays_text_on_every_page_and_export(
    chat, provider, assistant, as_user, user, monkeypatch
):
    user.is_superuser = user.is_staff = True
    user.username = PLANTED
    user.save()
    Provider.objects.filter(pk=assistant.provider_id).update(name=PLANTED)
    Assistant.objects.filter(pk=assistant.pk).update(
        name=PLANTED, model=PLANTED, system_prompt=PLANTED, starters=PLANTED
    )
    echo = toolbox.registry().tools["echo"]
    schema = {
        "properties": {"text": {"description": PLANTED, "enum": [PLANTED]}, PLANTED: {"default": PLANTED}}
    }
    monkeypatch.setattr(
        toolbox.hub(),
        "tools",
        {"mcp": replace(echo, name="mcp", description=PLANTED, source=PLANTED, parameters=schema)},
    )
    monkeypatch.setattr(toolbox.hub(), "servers", [Server(PLANTED, None, "failed", PLANTED)])

    made = calls(
        ("echo", {"text": PLANTED}),
        ("rich", {"label": PLANTED}),
        ("fail", {"how": "x", "message": PLANTED}),
        (PLANTED, {PLANTED: 1}),
    )
    provider.will(
        [delta(content=PLANTED, reasoning=PLANTED), *made],
        says(f"{PLANTED}\n\n```{PLANTED}\n{PLANTED}\n```\n![{PLANTED}](http://x)"),
    )
    turn = chat.ask(PLANTED).turn
    provider.will(refuses("x" + PLANTED))
    last = chat.ask().turn
    provider.will([piece(0, "a", "guarded", json.dumps({"path": PLANTED})), DONE])
    chat.ask()
    actions.rate(user, turn.pk, 1)
    ToolCall.objects.update(verdict_note=PLANTED)
    (imported,) = import_file(
        user,
        io.BytesIO(
            json.dumps({"model": PLANTED, "messages": [{"role": "assistant", "content": PLANTED}]}).encode()
        ),
    )
    client = as_user(user)
    base = f"/c/{chat.pk}/"
    client.post(f"{base}share/", {"last_turn": last.pk, "outputs": "on"})

    paths = [
        *(base + page for page in ("", "latest/", "replay/", "share/", "export.html", "export.md")),
        *(
            f"/turns/{turn.pk}/{part}"
            for part in ("edit/", "regenerate/", "inspector/", "inspector/?tab=requests")
        ),
        *(f"/review/calls/{call.pk}/" for call in ToolCall.objects.all()),
        *(f"/calls/{call.pk}/output/" for call in turn.calls.all()),
        *(
            f"/review/{page}"
            for page in ("", "dashboard/", "feedback/", f"?q={PLANTED}&tool={PLANTED}&when={PLANTED}")
        ),
        *(f"/admin/conversations/{table}/" for table in ("conversation", "toolcall", "share")),
        *("/", "/c/", "/tools/", "/tools/mcp/", "/models/", f"/models/assistants/{assistant.pk}/"),
        Share.objects.get().get_absolute_url(),
        imported.get_absolute_url(),
    ]
    options = comrak.RenderOptions()
    options.unsafe_ = True
    for path in paths:
        text = client.get(path).text
        text = comrak.render_markdown(text, render_options=options) if path.endswith(".md") else text
        assert "planted" in text, path
        assert not [name for name in Markup(text).names if "planted" in name], path
