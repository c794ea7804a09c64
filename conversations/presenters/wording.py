"""The engine's codes, in the reader's language."""

from django.utils.translation import gettext_lazy as _

from conversations.llm.request import Workaround

CAUSES = {
    "key": _("The provider did not accept the API key."),
    "credit": _("The provider's account is out of credit, or has reached its spending limit."),
    "region": _("The provider does not serve this server's region. A proxy may help."),
    "forbidden": _("The provider, or a server in front of it, denied access."),
    "model": _("The provider does not offer this model."),
    "not_found": _("The provider has no such model or address."),
    "filtered": _("The provider's content filter blocked this."),
    "no_tools": _("This model cannot use tools here. Choose “No tools” and retry, or use another model."),
    "too_many_tools": _("The provider takes fewer tools than this. Switch some off, then retry."),
    "refused": _("The provider refused the request."),
    "overflow": _("The conversation is too long for this model."),
    "busy": _("The provider is busy or failing."),
    "unreachable": _("The provider could not be reached."),
    "cut": _("The connection to the provider broke during its reply."),
    "silent": _("The provider went silent."),
    "broken": _("The provider's reply was incomplete."),
    "schema": _("The answer does not fit the assistant's schema."),
    "too_long": _("The model's reply went on too long, and was cut off."),
    "assistant": _("This assistant is no longer available. Choose another below, then retry."),
    "rounds": _("The model reached the limit of rounds for one turn."),
    "crashes": _("This turn was given up, because the server kept going down."),
    "internal": _("Something went wrong in Tracechat."),
    "restart": _("The server restarted during this request."),
    "stopped": _("Stopped"),
}
# Only the workarounds that change what the model does are worth a reader's attention.
WORKAROUNDS = {
    Workaround.NO_CHOICE: _("The provider refused the tool choice, so it was not sent."),
    Workaround.NO_REASONING_EFFORT: _(
        "Reasoning was switched off, because this model refuses it with tools."
    ),
    Workaround.NO_EXPIRED_CONTAINERS: _(
        "The code interpreter had expired, so its earlier work was left out."
    ),
    Workaround.BASIC_SCHEMAS: _("The provider refused a tool's schema, so the model got simpler ones."),
    Workaround.NO_PRIVATE_FIELDS: _("The provider refused its earlier reasoning, so that was left out."),
}
