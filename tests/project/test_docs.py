import json
import os
import re

import pytest
from django.core.management import call_command

from tests.support.site import ROOT, manage, needs

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def test_the_settings_reference_has_every_setting_and_default():
    source = (ROOT / "chatsite/settings.py").read_text(encoding="utf-8")
    page = (ROOT / "docs/configuration.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `([A-Z_]+)` \| ?(.*?) \|", page, re.M))
    assert set(documented) == set(re.findall(r'env\.\w+\("([A-Z_]+)"', source))
    for name, default in re.findall(r'env\.(?:number|text)\("(\w+)", "?([\w-]+)', source):
        assert documented[name].strip("`") == default.replace("_", "")


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                assert f"# {anchor.replace('-', ' ')}\n" in target.read_text(encoding="utf-8").lower(), (
                    page.name,
                    anchor,
                )


@pytest.mark.parametrize(
    ("page", "number", "question", "output"),
    [
        ("README.md", 0, 'word_count {"text": "one two"}', "2"),
        ("README.zh.md", 0, 'character_count {"text": "你好"}', "2"),
        ("docs/tools.md", 0, 'convert {"value": 26.2, "to": "km"}', "42.16"),
        ("docs/tools.md", 1, 'sales_report {"year": 2026}', '"sales": 180'),
        ("docs/tools.md", 2, 'track_parcel {"number": "1"}', "运输中"),
    ],
)
def test_the_examples_answer_in_a_chat(transactional_db, tmp_path, page, number, question, output):
    (tmp_path / "my_tools.py").write_text(blocks(page, "python")[number], encoding="utf-8")
    (call,) = json.loads(manage("ask", question, "--json", TRACECHAT_TOOLS=tmp_path, SALES_TOKEN="x").stdout)[
        "tool_calls"
    ]
    assert call["status"] == "succeeded" and output in call["output"]


@pytest.mark.external
def test_the_mcp_example_answers_in_a_chat(transactional_db, tmp_path, monkeypatch):
    (tmp_path / "mcp-env").symlink_to(
        needs(os.environ.get("TEST_MCP_SERVERS"), "Set TEST_MCP_SERVERS: see docs/contributing.md")
    )
    (tmp_path / "mcp.json").write_text(blocks("docs/tools.md", "json")[0])
    monkeypatch.chdir(tmp_path)
    run = manage("ask", 'time_get_current_time {"timezone": "Asia/Tokyo"}', TRACECHAT_MCP_CONFIG="mcp.json")
    assert run.returncode == 0 and "+09:00" in run.stdout


def test_the_migrations_match_the_models(db):
    call_command("makemigrations", "--check", "--dry-run")
