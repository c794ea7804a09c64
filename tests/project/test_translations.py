import os
import re
import shutil
import subprocess

from tests.support.site import ROOT, manage, needs, program

CATALOGUE = "locale/zh_Hans/LC_MESSAGES/django.po"
# Names and symbols that are the same in both languages.
UNIVERSAL = {"Tracechat", "English", "OPENAI_BASE_URL", "OPENAI_API_KEY", "POST"}


def test_every_marked_string_is_translated_and_compiled(tmp_path, monkeypatch):
    needs(program("xgettext"), "Install gettext")
    for folder in ("chatsite", "conversations", "templates", "locale"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    assert manage("makemessages", "--locale", "zh_Hans", "--no-location").returncode == 0
    command = ["msgfmt", "--check-format", "--statistics", "--output", "fresh.mo", CATALOGUE]
    compiled = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"LC_ALL": "C"})
    assert re.fullmatch(r"\d+ translated messages.\n", compiled.stderr), "Run: make translations"
    assert translations_in(tmp_path / "fresh.mo") == translations_in((ROOT / CATALOGUE).with_suffix(".mo"))


def translations_in(file):
    listing = subprocess.run(["msgunfmt", "--no-wrap", file], capture_output=True, check=True).stdout
    return listing.partition(b"\n\n")[2]  # after the header, which has a date


def test_no_template_has_words_that_are_not_marked():
    unmarked = {}
    for file in (ROOT / "templates").rglob("*.html"):
        text = file.read_text(encoding="utf-8")
        text = re.sub(
            r"(?s){% blocktranslate.*?endblocktranslate %}|{% block (?:body|page)_class %}\w+|{% block skip_to %}#\w+|{% block main_state.*?endblock %}",
            "",
            text,
        )
        text = re.sub(r"{%.*?%}|{{.*?}}|{#.*?#}", "", text)
        labels = re.findall(r'(?:aria-label|placeholder|title|alt|hx-confirm)="([^"]*)"', text)
        visible = " ".join([re.sub(r"<[^>]*>", " ", text), *labels])
        if words := set(re.findall(r"[A-Za-z_]{2,}", visible)) - UNIVERSAL:
            unmarked[file.name] = words
    assert unmarked == {}
