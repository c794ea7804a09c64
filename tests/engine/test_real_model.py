import json
import os
import re

import pytest

from conversations.models import Assistant, Provider, Trace
from tests.support.site import eventually, needs
from tests.support.visitor import Visitor, status_of


@pytest.mark.external
def test_a_real_model_calls_get_time_and_answers(servers, user):
    url = needs(os.environ.get("TEST_MODEL_URL"), "Set TEST_MODEL_URL: see docs/contributing.md")
    provider = Provider.objects.create(name="llama.cpp", base_url=url)
    # A model this small calls a tool only when it has one, and no system prompt to distract it.
    setup = {"all_tools": False, "tools": ["get_time"], "system_prompt": "", "options": {"max_tokens": 60}}
    assistant = Assistant.objects.create(name="Small", provider=provider, model="small", **setup)
    turn = Visitor(servers(), user).send(assistant, "What time is it in Paris?")
    eventually(lambda: status_of(turn) not in ("queued", "running"), 180)
    trace = Trace.of(turn)
    assert [(call.name, json.loads(call.arguments), call.status) for call in trace.calls] == [
        ("get_time", {"city": "Paris"}, "succeeded")
    ]
    assert turn.status == "done" and re.search(r"\d:\d\d", trace.answer), trace.answer


@pytest.mark.external
def test_a_pattern_that_llama_cpp_cannot_compile_fails_no_request(chat, assistant, settings):
    settings.MAX_ROUNDS = 1
    url = needs(os.environ.get("TEST_MODEL_URL"), "Set TEST_MODEL_URL: see docs/contributing.md")
    Provider.objects.filter(pk=assistant.provider_id).update(base_url=url)
    Assistant.objects.update(system_prompt="", options={"max_tokens": 20})
    trace = chat.ask("Find order 1234.", tools=["find_order"])
    assert trace.rounds[-1].succeeded, trace.turn.error
