"""Error bodies in the shapes that providers document, or that their users have reported."""

import pytest

from conversations.llm.errors import ProviderError

QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(message, **fields):
    return {"error": {"message": message, **fields}}


CAUSES = {
    "OpenAI, no credit": (429, error("No credits remaining.", code="credit_balance_exhausted"), "credit"),
    "OpenAI, a spend limit": (429, error("Limit reached.", code="project_spend_limit_exceeded"), "credit"),
    "OpenAI, a usage limit": (429, error("Limit reached.", code="organization_usage_limit_exceeded"), "credit"),
    "OpenAI, only the type": (429, error(QUOTA, type="insufficient_quota", code=None), "credit"),
    "Qwen, tokens a minute": (429, error(f"{QUOTA} See https://help.aliyun.com/error-code#token-limit", code="insufficient_quota"), "busy"),
    "Qwen, older words": (429, error("Allocated quota exceeded, please increase your quota limit.", code="insufficient_quota"), "busy"),
    "Qwen, free quota": (429, error("Free allocated quota exceeded.", code="insufficient_quota"), "credit"),
    "Qwen, arrears": (400, error("Access denied, please make sure your account is in good standing.", code="Arrearage"), "credit"),
    "Gemini, a rate limit": (429, [error(QUOTA, code=429, status="RESOURCE_EXHAUSTED")], "busy"),
    "Gemini, a bad key": (400, [error("API key not valid. Please pass a valid API key.", code=400)], "key"),
    "Gemini, a region": (400, [error("User location is not supported for the API use.", code=400)], "region"),
    "Anthropic, no credit": (400, error("Your credit balance is too low to access the Anthropic API."), "credit"),
    "xAI, no credit": (403, {"error": "Your newly created team doesn't have any credits yet."}, "credit"),
    "Zhipu, no credit": (429, error("余额不足或无可用资源包,请充值。", code="1113"), "credit"),
    "OpenAI, a region": (403, error("Country, region, or territory not supported"), "region"),
    "nginx": (403, "<html><h1>403 Forbidden</h1><center>nginx</center></html>", "forbidden"),
    "a key's scopes": (403, error("Missing scopes: model.request"), "key"),
    "OpenAI, a model": (404, error("The model `x` does not exist or you do not have access to it."), "model"),
    "OpenAI, a project's model": (403, error("Project p does not have access to model x", code="model_not_found"), "model"),
    "OpenAI, a retired model": (404, error("The model `o4-mini` has been deprecated, learn more here"), "model"),
    "Ollama, a model": (404, error('model "x" not found, try pulling it first'), "model"),
    "DeepSeek, a model": (400, error("Model Not Exist"), "model"),
    "OpenRouter, a model": (400, error("x is not a valid model ID", code=400), "model"),
    "Azure, a deployment": (404, error("The API deployment does not exist.", code="DeploymentNotFound"), "model"),
    "OpenRouter, no tools": (404, error("No endpoints found that support tool use."), "no_tools"),
    "OpenRouter, privacy": (404, error("No endpoints found matching your data policy"), "forbidden"),
    "a tool's name": (400, error("Invalid schema for function 'list_insufficient_funds'"), "refused"),
    "tokens that are no key": (400, error("Invalid token ids"), "refused"),
    "too many tools": (400, error("Invalid 'tools': array too long. Expected maximum length 128."), "too_many_tools"),
    "Azure, a filter": (400, error("The response was filtered.", code="content_filter"), "filtered"),
    "in a stream, a rate limit": (None, {"type": "error", "code": "rate_limit_exceeded", "message": "Exceeded 30000 tokens"}, "busy"),
    "in a stream, a fault": (None, {"code": "server_error", "message": "An error occurred."}, "busy"),
    "in a stream, overloaded": (None, {"type": "error", **error("Overloaded", type="overloaded_error")}, "busy"),
    "in a stream, too long": (None, error("Too long", type="invalid_request_error", code="context_length_exceeded"), "overflow"),
}  # fmt: skip


@pytest.mark.parametrize(("status", "body", "cause"), CAUSES.values(), ids=CAUSES)
def test_the_cause_is_read_from_more_than_the_status(status, body, cause):
    assert ProviderError.from_body(body, status).cause == cause


def test_qwens_quota_error_is_told_from_openais_by_its_host():
    body = error(QUOTA, code="insufficient_quota")
    causes = [
        ProviderError.from_body(body, 429, host=host).cause
        for host in ("dashscope.aliyuncs.com", "api.openai.com")
    ]
    assert causes == ["busy", "credit"]


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "2", "retry-after-ms": "1500"}, "", 1.5),
        ({"retry-after": "Mon, 04 Jan 2027 10:00:07 GMT", "date": "Mon, 04 Jan 2027 10:00:00 GMT"}, "", 7),
        ({"retry-after": "Mon, 04 Jan 2021 10:00:00 GMT"}, "", 0),
        ({"retry-after": "soon"}, "", None),
        ({}, [error("Slow down", details=[{"@type": "RetryInfo", "retryDelay": "12s"}])], 12),
        ({}, error("Please try again in 1m2.5s."), 62.5),
        ({}, error("Please try again in 250ms."), 0.25),
        ({}, error("Please retry after 6 seconds."), 6),
    ],
)
def test_the_wait_is_read_wherever_it_is_given(headers, body, seconds):
    assert ProviderError.from_body(body, 429, headers).retry_after == seconds
