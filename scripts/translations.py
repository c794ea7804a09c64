"""Bring the Chinese catalogue up to date with the source, and compile it. Needs no gettext.

python -m scripts.translations
"""

import io
from collections.abc import Iterator
from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile
from django.utils.translation import templatize

ROOT = Path(__file__).resolve().parent.parent
CATALOGUE = ROOT / "locale/zh_Hans/LC_MESSAGES/django.po"
KEYWORDS = extract.DEFAULT_KEYWORDS | {"gettext_lazy": None}


def sources() -> Iterator[str]:
    for file in sorted((ROOT / "conversations").rglob("*.py")):
        yield file.read_text(encoding="utf-8")
    for file in sorted((ROOT / "templates").rglob("*.html")):
        yield "\n".join(line.strip() for line in templatize(file.read_text(encoding="utf-8")).splitlines())


def marked_strings() -> list[str | tuple[str, ...]]:
    found = (
        m[1] for source in sources() for m in extract.extract("python", io.BytesIO(source.encode()), KEYWORDS)
    )
    return list(dict.fromkeys(found))


def read() -> Catalog:
    with CATALOGUE.open("rb") as file:
        return pofile.read_po(file)


def compiled(catalogue: Catalog) -> bytes:
    output = io.BytesIO()
    mofile.write_mo(output, catalogue)
    return output.getvalue()


def main() -> None:
    catalogue, marked = read(), Catalog()
    for string in marked_strings():
        marked.add(string)
    catalogue.update(marked, no_fuzzy_matching=True, update_creation_date=False)
    with CATALOGUE.open("wb") as file:
        pofile.write_po(file, catalogue, width=110, no_location=True, ignore_obsolete=True)
    CATALOGUE.with_suffix(".mo").write_bytes(compiled(catalogue))
    for message in catalogue:
        if not (message.string[0] if message.pluralizable else message.string):
            print("Untranslated:", message.id)


if __name__ == "__main__":
    main()
