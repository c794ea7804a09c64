from conversations.models.assistant import Assistant
from conversations.models.attachment import Attachment
from conversations.models.conversation import Conversation
from conversations.models.message import Message
from conversations.models.note import Note
from conversations.models.price import Price
from conversations.models.provider import Provider
from conversations.models.round import Round
from conversations.models.share import Share
from conversations.models.site_settings import SiteSettings
from conversations.models.snapshot import Snapshot
from conversations.models.tool_call import ToolCall
from conversations.models.trace import Trace
from conversations.models.turn import Turn

__all__ = [
    "Assistant",
    "Attachment",
    "Conversation",
    "Message",
    "Note",
    "Price",
    "Provider",
    "Round",
    "Share",
    "SiteSettings",
    "Snapshot",
    "ToolCall",
    "Trace",
    "Turn",
]
