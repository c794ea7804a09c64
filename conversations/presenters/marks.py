"""Marks as markup. static/js/source-card.js names their places, and source-place.js opens one."""

import json
from collections import defaultdict
from collections.abc import Iterator
from html import escape

from django.utils.translation import gettext as _

from conversations.llm.request import Json
from conversations.presenters import titles
from conversations.sources import fields, marks, prose
from conversations.sources.fields import Path
from conversations.sources.marks import Found, Mark

# With these out of the JSON, it can stand in an attribute, and nothing takes a part of it for markup.
JSON_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "<>&'"}


class Marks:
    """Those of one answer, or of one call's arguments. Only the first is a Tab stop."""

    def __init__(self, stored: list[Mark] | None) -> None:
        self.by_path: defaultdict[Path | None, list[Mark]] = defaultdict(list)
        for mark in stored or []:
            self.by_path[None if mark["path"] is None else tuple(mark["path"])].append(mark)
        self.has_a_tab_stop = False

    def __bool__(self) -> bool:
        return bool(self.by_path)

    def in_prose(self, markup: str) -> str:
        words = prose.Prose(markup)
        return words.marked(self._spans(None, words.text))

    def in_field(self, path: Path, text: str) -> str:
        return prose.with_spans(text, self._spans(path, text)) if path in self.by_path else escape(text)

    def _spans(self, path: Path | None, text: str) -> Iterator[tuple[prose.Span, str]]:
        for span, mark in marks.located(self.by_path.get(path, []), text):
            attributes = _attributes(mark, is_whole_field=mark["text"] == text)
            yield span, f'<span {attributes} tabindex="{-1 if self.has_a_tab_stop else 0}">'
            self.has_a_tab_stop = True


def _attributes(mark: Mark, is_whole_field: bool) -> str:
    if not mark["found"]:
        note = escape(_("In no message, file or earlier result"))
        echoed = " data-echoed" if mark.get("is_echoed") else ""
        return f'data-source="none"{echoed}' + (f' data-note="{note}"' if is_whole_field else "")
    places = json.dumps(list(map(_place, mark["found"])), ensure_ascii=False, separators=(",", ":"))
    return f"""data-source="{mark["found"][0]["kind"]}" data-found='{places.translate(JSON_ESCAPES)}'"""


def _place(found: Found) -> Json:
    place: Json = {
        name: value for name, value in found.items() if name not in ("tool", "file", "line", "size")
    }
    if "tool" in found:
        line = _("line %(number)d") % {"number": found["line"]} if "line" in found else ""
        place["title"] = found.get("file") or titles.title_of(found["tool"])
        place["field"] = " ".join(filter(None, [fields.written(tuple(found.get("path", []))), line]))
    return place
