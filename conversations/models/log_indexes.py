"""The indexes behind the review console.

Each holds every column that the log is filtered by. So whichever one the database picks for a pair of
filters, it reads only the rows that it lists, and SQLite needs no statistics.
"""

from django.db.models import Index, Q

# PostgreSQL holds an entry to 2,700 bytes, so the texts among these are cut to 100 or 200 characters.
COLUMNS = (
    *("created_at", "id", "name", "model", "assistant", "duration_ms", "user"),
    *("status", "origin", "verdict", "rating", "failure", "error_group", "turn", "flags"),
)
SLOW_MS = 2000
# Few calls have any of these. SQLite uses a partial index only for a query that has one of its very terms.
UNUSUAL = {
    "status": ("queued", "awaiting_approval", "running", "failed", "interrupted", "denied", "cancelled"),
    "origin": ("provider", "manual", "import", "demo"),
    "verdict": ("good", "bad"),
    "rating": (1, -1),
    "duration_ms__gte": (SLOW_MS,),
    "flags__gt": (0,),
}


def _index(name: str, first: str, condition: Q | None = None) -> Index:
    return Index(fields=list(dict.fromkeys([first, *COLUMNS])), name=name, condition=condition)


INDEXES = [
    _index("log", "created_at"),
    _index("log_by_tool", "name"),
    _index("log_by_user", "user"),
    _index("log_by_model", "model"),
    _index("log_by_assistant", "assistant"),
    _index(
        "log_of_unusual",
        "created_at",
        Q(*((lookup, value) for lookup, values in UNUSUAL.items() for value in values), _connector=Q.OR),
    ),
]
