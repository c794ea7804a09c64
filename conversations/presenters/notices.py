"""What an admin should hear about the assistants before a chat fails."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from conversations import toolbox
from conversations.llm.request import USUAL_MAX_TOOLS
from conversations.models import Assistant

WARNING_PERIOD = timedelta(days=90)


@dataclass(frozen=True)
class Notices:
    today: date
    retiring: list[Assistant]
    # Each with its number of tools.
    overloaded: list[tuple[Assistant, int]]
    need_refreshing: bool
    most_tools: int = USUAL_MAX_TOOLS


def about(assistants: list[Assistant], user: User) -> Notices | None:
    if not user.has_perm("conversations.change_provider"):
        return None
    today = timezone.localdate()
    real = [each for each in assistants if not each.provider.is_demo]
    counted = [(each, len(toolbox.offered(each, user))) for each in real]
    return Notices(
        today,
        retiring=[
            each for each in real if each.shutdown_date and each.shutdown_date <= today + WARNING_PERIOD
        ],
        overloaded=[(each, count) for each, count in counted if count > USUAL_MAX_TOOLS],
        need_refreshing=any(each.provider.has_stale_catalogue for each in real),
    )
