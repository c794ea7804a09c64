"""Imports a file: other programs' logs, or our own archives. Nothing is run."""

import hashlib
from collections import Counter
from typing import IO

from django.conf import settings
from django.contrib.auth.models import User
from django.utils.translation import gettext as _

from conversations.interchange import archive, import_store, json_files, logs
from conversations.interchange.archive_rows import ArchiveRows
from conversations.interchange.log_rows import LogRows
from conversations.interchange.said import Log
from conversations.models import Conversation
from conversations.refusals import Refused


def import_file(user: User, file: IO[bytes]) -> list[Conversation]:
    data = file.read(settings.MAX_IMPORT_BYTES + 1)
    if len(data) > settings.MAX_IMPORT_BYTES:
        message = _("The file is larger than %(limit)d bytes (TRACECHAT_MAX_IMPORT_BYTES).")
        raise Refused(message % {"limit": settings.MAX_IMPORT_BYTES})
    documents = json_files.read(data)
    archives = [archive.read(value, line) for line, value in documents if archive.is_one(value)]
    others = logs.read([(line, value) for line, value in documents if not archive.is_one(value)])
    if not (archives or others):
        raise Refused(_("The file holds no conversation."))
    if sum(each.size for each in archives) + sum(map(_size_of, others)) > json_files.MAX_MESSAGES:
        raise json_files.too_many_messages()
    imports = [*(ArchiveRows(user, each) for each in archives), *(LogRows(user, each) for each in others)]
    seen: Counter[str] = Counter()
    for rows, content in zip(imports, [*archives, *others], strict=True):
        digest = hashlib.sha256(ascii(content).encode()).hexdigest()[:48]
        seen[digest] += 1  # a file may hold one conversation twice, and then it did happen twice
        rows.conversation.fingerprint = f"{digest}-{seen[digest]}"
    return import_store.save(user, imports)


def _size_of(log: Log) -> int:
    """A call counts as the message that answers it, whether or not the file has one."""
    return sum(1 + len(said.calls) for said in log.messages if said.role != "tool")
