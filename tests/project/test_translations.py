import re

from scripts import translations

# Names and symbols that are the same in both languages.
UNIVERSAL = {"Tracechat", "English", "OPENAI_BASE_URL", "OPENAI_API_KEY", "POST"}


def test_every_marked_string_is_translated_and_compiled():
    catalogue = translations.read()
    translated = {
        m.id for m in catalogue if m.id and all(m.string if m.pluralizable else [m.string]) and not m.fuzzy
    }
    assert translated == set(translations.marked_strings()), "Run: python -m scripts.translations"
    assert list(catalogue.check()) == []
    assert translations.CATALOGUE.with_suffix(".mo").read_bytes() == translations.compiled(catalogue)


def test_no_template_has_words_that_are_not_marked():
    unmarked = {}
    for file in (translations.ROOT / "templates").rglob("*.html"):
        text = file.read_text(encoding="utf-8")
        text = re.sub(
            r"(?s){% blocktranslate.*?endblocktranslate %}|{% block body_class %}\w+|{% block skip_to %}#\w+|{% block main_state.*?endblock %}",
            "",
            text,
        )
        text = re.sub(r"{%.*?%}|{{.*?}}|{#.*?#}", "", text)
        labels = re.findall(r'(?:aria-label|placeholder|title|alt|hx-confirm)="([^"]*)"', text)
        visible = " ".join([re.sub(r"<[^>]*>", " ", text), *labels])
        if words := set(re.findall(r"[A-Za-z_]{2,}", visible)) - UNIVERSAL:
            unmarked[file.name] = words
    assert unmarked == {}
