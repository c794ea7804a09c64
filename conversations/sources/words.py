"""The words of a text, roughly, for telling which record a sentence is about."""

import re

STEM_CHARS = 5
WORD = re.compile(r"[A-Z]?[a-zà-ÿа-я]{3,}|[A-Z]{2,}(?![a-z])|[\u3040-\u9fff]+")
EMPTY_WORDS = {
    *("the", "and", "for", "you", "your", "with", "from", "that", "this", "are", "was"),
    *("has", "have", "will", "would", "can", "not", "per", "get", "its", "our"),
}


def words_of(text: str) -> frozenset[str]:
    """Stems, so that "departs" meets "departure". Chinese has no spaces, so it gives pairs of characters."""
    found = set()
    for word in WORD.findall(text):
        if word[0] < "\u3040":
            found.add(word[:STEM_CHARS].lower())
        else:
            found.update(word[start : start + 2] for start in range(len(word) - 1))
    return frozenset(found - EMPTY_WORDS)
