"""Why a provider refused or failed. Statuses alone mislead: 429 may be no credit, and 403 a wrong region."""

import re
from enum import StrEnum


class Cause(StrEnum):
    KEY = "key"
    CREDIT = "credit"
    REGION = "region"
    FORBIDDEN = "forbidden"
    MODEL = "model"
    NOT_FOUND = "not_found"
    REFUSED = "refused"
    FILTERED = "filtered"
    NO_TOOLS = "no_tools"
    TOO_MANY_TOOLS = "too_many_tools"
    OVERFLOW = "overflow"
    BUSY = "busy"
    UNREACHABLE = "unreachable"
    CUT = "cut"
    SILENT = "silent"
    BROKEN = "broken"
    TOO_LONG = "too_long"
    SCHEMA = "schema"


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


NO_CREDIT = _any_of(
    r"insufficient[_ ](user_|account )?(quota|balance|credits?|funds)",
    r"(spend|usage|billing_hard)_limit_(exceeded|reached)|billing_not_active|exceeded_current_quota_error",
    r"(credit|account)[_ ]balance[_ ](is )?(exhausted|too low|insufficient)|credits are depleted",
    r"have any credits|used all available credits|budget[_ ](has been )?exceeded",
    r"arrearage|overdue (payment|balance)|FreeTierOnly|free allocated quota|余额不足|欠费|额度已用尽",
)
# Qwen gives its limit on tokens a minute the code, and the words, that OpenAI has for no credit.
QWEN_RATE_LIMIT = _any_of(
    r"\A(?!.*(free|arrearage))(?=.*(aliyun|alibabacloud|allocated quota)).*insufficient_quota"
)
WRONG_REGION = _any_of(
    r"unsupported_country|\b(country|region|territory|location)\b.{0,40}not (supported|available)",
    r"not available in your (region|country)",
)
WRONG_KEY = _any_of(
    r"(invalid|incorrect|missing|expired)[_ ](x-)?api[_ -]?key|api[_ ]?key.{0,12}(not valid|invalid|expired)",
    r"authentication_error|invalid bearer token",
)
ABOUT_KEYS = _any_of(r"api[_ -]?key|\btoken\b|credential|authenticat|\bscopes?\b|令牌|密钥")
NO_SUCH_MODEL = _any_of(
    r"model_?not_?found|model_decommissioned|DeploymentNotFound|模型不存在",
    r"\bmodels?\b[ :/]*+(\S++ )?(is |was |has been )?(not found|(does )?not exist|deprecated|no longer)",
    r"(unknown|invalid|no such|not a valid)[_ ]model\b|supported (API )?model names|not_found_error.*model:",
)
TOO_MANY_TOOLS = _any_of(
    r"\btools\b.{0,20}(too long|maximum (number|length))",
    r"(maximum|too many|more than).{0,30}\b(tools|functions)\b",
)
NO_TOOLS = _any_of(
    r"does not support (tools|tool use|tool calling|function calling)\b(?! (with|of|in) )",
    r"that support tool use|enable-auto-tool-choice|tools param requires --jinja",
    r"function calling is not enabled",
)
OVERFLOW = _any_of(
    r"context[ _](length|window|size|limit)|(prompt|input|message|request)s? (is )?too (long|large)",
    r"too many (input )?tokens|input (token count|length)|exceed\w* .{0,40}(token limit|tokens)",
    r"maximum prompt length|reduce the length|超过?.{0,8}(长度|上下文)",
)
FILTERED = _any_of(r"content_filter|content_policy|data_?inspection_?failed|content exists risk|敏感内容")
# Inside a stream, or in the body of a 200, an error has only its code to go by.
PASSING_CODE = _any_of(
    r"rate_limit|server_error|overloaded_error|server_is_overloaded|slow_down|\bapi_error",
    r"service_unavailable|RESOURCE_EXHAUSTED|too_many_requests|throttling",
)
REFUSING_CODE = _any_of(r"invalid_request_error|invalid_prompt|unsupported_(parameter|value)")


def cause_of(status: int | None, text: str) -> Cause:
    """`text` is the error's message, its codes and the host that sent it, on one line."""
    is_rate_limit = status == 429 or "rate_limit" in text
    if "invalid schema" in text.lower():  # it quotes a tool's own words, which may be any of those below
        return Cause.REFUSED
    if QWEN_RATE_LIMIT.search(text):
        return Cause.BUSY
    if status == 402 or NO_CREDIT.search(text):
        return Cause.CREDIT
    if status == 451 or WRONG_REGION.search(text):
        return Cause.REGION
    if status == 401 or WRONG_KEY.search(text):
        return Cause.KEY
    if NO_SUCH_MODEL.search(text):
        return Cause.MODEL
    if "your data policy" in text:
        return Cause.FORBIDDEN
    if status == 403:
        return Cause.KEY if ABOUT_KEYS.search(text) else Cause.FORBIDDEN
    if NO_TOOLS.search(text):
        return Cause.NO_TOOLS
    if not is_rate_limit and TOO_MANY_TOOLS.search(text):
        return Cause.TOO_MANY_TOOLS
    if status == 413 or (not is_rate_limit and OVERFLOW.search(text)):
        return Cause.OVERFLOW
    if FILTERED.search(text):
        return Cause.FILTERED
    if status is None:
        if PASSING_CODE.search(text):
            return Cause.BUSY
        return Cause.REFUSED if REFUSING_CODE.search(text) else Cause.BROKEN
    if status in (408, 409, 429) or status >= 500:
        return Cause.BUSY
    return {404: Cause.NOT_FOUND, 405: Cause.NOT_FOUND, 407: Cause.UNREACHABLE}.get(status, Cause.REFUSED)
