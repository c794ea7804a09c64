from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.auth.models import User
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils import timezone
from django.utils.functional import cached_property
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from conversations import toolbox
from conversations.accounts.admin import UserAdmin
from conversations.models import Conversation, Price, Share, SiteSettings, ToolCall

admin.site.site_header = admin.site.site_title = "Tracechat"
MAX_COUNT = 10_000


class CappedPaginator(Paginator):  # type: ignore[type-arg]
    """Counting a large log would take longer than showing a page of it."""

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[:MAX_COUNT].count())


class ReadOnlyAdmin(admin.ModelAdmin):  # type: ignore[type-arg]
    paginator = CappedPaginator
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


class ToolFilter(admin.SimpleListFilter):
    """Lists today's tools, where the stock filter would read the whole log for names."""

    title = _("tool")
    parameter_name = "tool"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(name, name) for name in toolbox.everything()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(name=self.value()) if self.value() else queryset


@admin.register(Conversation)
class ConversationAdmin(ReadOnlyAdmin):
    list_display = fields = ("title", "owner", "assistant", "origin", "updated_at", "deleted_at", "review")
    list_filter = ("updated_at", "origin", ("deleted_at", admin.EmptyFieldListFilter), "owner")
    list_select_related = ("owner", "assistant__provider")
    search_fields = ("title",)
    ordering = ("-updated_at",)

    @admin.display(description=_("Review"))
    def review(self, conversation: Conversation) -> str:
        return format_html(
            '<a href="/review/?when=all&amp;conversation={}">{}</a>', conversation.pk, _("Its calls")
        )


@admin.register(ToolCall)
class ToolCallAdmin(ReadOnlyAdmin):
    list_display = ("name", "status", "user", "model", "duration_ms", "created_at", "review")
    fields = (*list_display, "origin", "arguments", "output_start")
    list_filter = ("status", ToolFilter, "created_at", "origin", "user")
    ordering = ("-created_at", "-id")
    sortable_by = ()
    list_select_related = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[ToolCall]:
        return ToolCall.objects.defer("output", "arguments", "traceback").prefetch_related("user")

    @admin.display(description=_("output"))
    def output_start(self, call: ToolCall) -> str:
        return call.preview

    @admin.display(description=_("Review"))
    def review(self, call: ToolCall) -> str:
        until = timezone.localtime(call.created_at + timedelta(seconds=1))  # so that the list begins at it
        link = f"/review/?until={until:%Y-%m-%dT%H:%M:%S}&call={call.pk}"
        return format_html('<a href="{}">{}</a>', link, _("Open in the console"))


@admin.register(Share)
class ShareAdmin(ReadOnlyAdmin):
    list_display = fields = (
        "conversation",
        "owner",
        "is_public",
        "with_outputs",
        "created_at",
        "expires_at",
        "link",
    )
    list_select_related = ("conversation__owner",)
    ordering = ("-pk",)

    def get_queryset(self, request: HttpRequest) -> QuerySet[Share]:
        return Share.objects.defer("frozen")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("conversations.delete_share")

    @admin.display(description=_("user"))
    def owner(self, share: Share) -> str:
        return share.conversation.owner.username

    @admin.display(description=_("Link"))
    def link(self, share: Share) -> str:
        return format_html('<a href="{}">{}</a>', share.get_absolute_url(), share)


@admin.register(SiteSettings)
class SiteSettingsAdmin(ReadOnlyAdmin):
    list_display = ("__str__", "sharing")
    fields = ("name", "sharing", "built_in_tools", "currency")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("conversations.change_sitesettings")


admin.site.register(Price, list_display=("model", "input", "output"))
admin.site.unregister(User)
admin.site.register(User, UserAdmin)
