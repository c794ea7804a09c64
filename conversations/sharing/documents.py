"""A conversation as a file that stands alone."""

import base64
import hashlib
import re
from collections.abc import Iterator

import comrak
from django.conf import settings
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from conversations.models import Attachment, Conversation, Message
from conversations.models.attachment import IMAGE_TYPES
from conversations.presenters import look
from conversations.presenters.turn import TurnPresenter
from conversations.refusals import Refused
from conversations.sharing import frozen

STYLES = (*look.STYLES, "css/replay.css", "css/present.css")
SCRIPTS = ("js/trace.js", "js/source-card.js", "js/source-place.js", "js/replay.js", "js/present.js")
MAX_FILES_MB = 50
TAG_OR_IMAGE = re.compile(r"(?<!\\)\\*+(<|!(?=\[))")
CODE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]+`)", re.S)


def title_of(conversation: Conversation) -> str:
    """A title that its owner chose stays. An automatic one may quote a first message since edited away."""
    openings = Message.objects.filter(turn__conversation=conversation, turn__parent=None, position=0)
    automatic = {message.turn_id: Conversation.title_from(message.content) for message in openings}
    if conversation.title not in automatic.values():
        return conversation.title
    return automatic[conversation.tree().path_to(conversation.head_id)[0]]


def as_html(conversation: Conversation, title: str) -> str:
    style = "".join(map(_static, STYLES))
    scripts = [_static(name) for name in SCRIPTS]
    allowed = " ".join(map(_hash, scripts))
    policy = f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {allowed}"
    turns = frozen.freeze(frozen.finished_path(conversation), with_outputs=True)
    if sum(file["size"] for file in frozen.files_in(turns)) > MAX_FILES_MB * 10**6:
        message = _(
            "The tools' files come to over %(limit)d MB, too much for one page. Share a link instead."
        )
        raise Refused(message % {"limit": MAX_FILES_MB})
    shown_turns = frozen.thaw(turns, _data_url)
    context = {
        "title": title,
        "shown_turns": shown_turns,
        "style": style,
        "scripts": scripts,
        "policy": policy,
    }
    return render_to_string("sharing/export.html", context)


def as_markdown(conversation: Conversation, title: str) -> str:
    shown_turns = frozen.thaw(frozen.freeze(frozen.finished_path(conversation), with_outputs=True), str)
    return "\n\n".join([f"# {_literal(title)}", *(part for v in shown_turns for part in _parts(v))]) + "\n"


def _parts(shown_turn: TurnPresenter) -> Iterator[str]:
    yield from ("## " + _("User"), _literal(shown_turn.trace.question), "## " + _("Assistant"))
    for step in shown_turn.rounds:
        if text := shown_turn.trace.said(step.round).text:
            yield _inert(text)
        for each in step.calls:
            yield f"**{_literal(each.call.name)}** · {each.status_label}"
            for value in each.parts:
                fence = "`" * max(3, 1 + max(map(len, re.findall("`+", value.raw)), default=0))
                yield f"{fence}\n{value.raw}{'…' if value.is_cut else ''}\n{fence}"
    if shown_turn.trace.turn.status != "done":
        yield f"*{shown_turn.cause or shown_turn.trace.turn.get_status_display()}*"


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>#|~&])", r"\\\1", text)


def _inert(answer: str) -> str:
    """Markdown whose raw HTML stays text, whose images are links, and whose last fence is closed."""
    parts = CODE.split(answer)  # prose and code take turns
    parts[::2] = [TAG_OR_IMAGE.sub(r"\\\1", prose) for prose in parts[::2]]
    inert = "".join(parts)
    if answer.count("```") % 2:
        inert += "\n```"
    # If the parser disagrees about what was code, nothing is left as markup.
    parsed = comrak.render_markdown(inert)
    return _literal(answer) if "<!-- raw HTML omitted -->" in parsed or "<img" in parsed else inert


def _static(name: str) -> str:
    return (settings.STATICFILES_DIRS[0] / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _data_url(pk: str) -> str:
    file = Attachment.objects.get(pk=pk)
    media_type = file.media_type if file.media_type in IMAGE_TYPES else "application/octet-stream"
    return f"data:{media_type};base64,{base64.b64encode(file.data).decode()}"
