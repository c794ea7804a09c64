import os
import re

import pytest

from conversations.models import Assistant, Provider, Trace
from tests.support.site import eventually, needs
from tests.support.visitor import Visitor, frames_until


@pytest.mark.external
def test_a_real_model_calls_get_time_and_answers(servers, user):
    url = needs(os.environ.get("TEST_MODEL_URL"), "Set TEST_MODEL_URL: see docs/contributing.md")
    provider = Provider.objects.create(name="llama.cpp", base_url=url)
    assistant = Assistant.objects.create(
        name="Small", provider=provider, model="small", all_tools=False, tools=["get_time"]
    )
    visitor = Visitor(servers(), user)
    with visitor.socket() as socket:
        turn = visitor.send(assistant, "What time is it in Paris?")
        eventually(turn.calls.exists, 120)
        frames_until(socket, 'data-status="done"')
    trace = Trace.of(turn)
    call = trace.calls[0]
    assert (call.name, call.status) == ("get_time", "succeeded") and "Paris" in call.arguments
    assert re.search(rf"\b0?{call.summary.removeprefix('0')}", trace.answer), trace.answer
