import json
import os
import re
import signal
import subprocess
import sys
from functools import partial

import pytest

from conversations.models import Conversation, Note, Provider, ToolCall, Turn
from tests.support.provider import calls, refuses, says, usage
from tests.support.site import ROOT, environment, manage


def test_the_environment_defines_the_default_assistant(transactional_db, provider):
    env = {"OPENAI_BASE_URL": provider.url, "OPENAI_MODEL": "openai/gpt-4o"}
    provider.will(calls(("echo", {"text": "北京"})), says("Done.", usage(3, 4)), refuses("No such key", 401))
    first = manage("ask", "Hi", "--json", **env)
    conversation = Conversation.objects.get()
    assert (first.returncode, provider.requests[0]["model"]) == (0, "openai/gpt-4o")
    assert json.loads(first.stdout) == {
        "conversation": str(conversation.pk),
        "status": "done",
        "error": None,
        "answer": "Done.",
        "tool_calls": [
            {"name": "echo", "arguments": '{"text": "北京"}', "status": "succeeded", "output": "北京"}
        ],
        "usage": {"input_tokens": 3, "output_tokens": 4},
        "unsourced": [],
    }
    assert not (conversation.owner.is_active or conversation.owner.has_usable_password())
    second = manage("ask", "More", "--json", "--conversation", conversation.pk, **env)
    assert second.returncode == 1 and "No such key" in json.loads(second.stdout)["error"]


@pytest.mark.parametrize("option", ["--conversation", "--user", "--assistant", "--tool-choice"])
def test_a_bad_option_is_still_one_json_object(transactional_db, option):
    run = manage("ask", "Hi", "--json", option, "nonsense")
    assert (run.returncode, json.loads(run.stdout)["status"], run.stderr) == (1, "failed", "")


def test_it_prints_the_trace_and_no_escape_sequences(assistant, provider):
    provider.will(calls(("echo", {"text": "\x1b[2J"})), says("Done\x1b]0;title\x07"))
    printed = manage("ask", "Hi", PYTHONIOENCODING="ascii").stdout
    assert "✓ echo" in printed and "Done" in printed and "\x1b" not in printed


def test_approval_is_asked_on_a_terminal_and_otherwise_left_waiting(user):
    assert json.loads(manage("ask", "Save a note: milk", "--json").stdout)["status"] == "waiting"
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"y\n")
    run = manage("ask", "Save a note: tea", "--user", "owner", stdin=terminal)
    assert run.returncode == 0 and "Approve?" in run.stderr
    assert list(Note.objects.values_list("owner", "text")) == [(user.pk, "tea")]


def test_ctrl_c_stops_the_turn(assistant, provider, gate):
    provider.will(calls(("hold", gate.arguments)))
    # A suite started in the background ignores SIGINT, and so would its children.
    as_on_a_terminal = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    command = [sys.executable, ROOT / "manage.py", "ask", "Hi"]
    with subprocess.Popen(command, env=environment(), preexec_fn=as_on_a_terminal) as process:
        gate.wait_for_runs()
        process.send_signal(signal.SIGINT)
    assert (process.returncode, Turn.objects.get().status, ToolCall.objects.get().status) == (
        1,
        "stopped",
        "interrupted",
    )


def test_a_reader_that_goes_away_does_not_fail_the_turn(transactional_db):
    command = [sys.executable, ROOT / "manage.py", "ask", "Time in Paris?"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert (process.returncode, Turn.objects.get().status) == (0, "done")


def test_headers_from_the_environment_go_only_where_they_belong(assistant, provider, settings):
    env = {
        "OPENAI_BASE_URL": provider.url,
        "OPENAI_ORG_ID": "org-ours",
        "OPENAI_PROJECT_ID": "proj-ours",
        "OPENAI_CUSTOM_HEADERS": "X-Gateway: gate-ours",
    }
    assert manage("ask", "Hi", "--assistant", "Tester", **env).returncode == 0
    assert "-ours" not in provider.last_headers
    assert manage("ask", "Hi", **env).returncode == 0
    assert re.findall(r"\w+-ours", provider.last_headers) == ["gate-ours"]

    settings.OPENAI_API_KEY = "key"
    settings.OPENAI_ORG_ID = "org-ours"
    assert Provider(kind="environment").endpoint().headers == (("OpenAI-Organization", "org-ours"),)


def test_tools_switched_off_in_a_chat_stay_off(chat, provider):
    chat.ask(tools=["ping"])
    assert manage("ask", "More", "--user", "owner", "--conversation", chat.pk).returncode == 0
    assert provider.requests[1]["tools"] == provider.requests[0]["tools"]
