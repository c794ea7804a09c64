from importlib import import_module
from typing import Any

from django.apps import AppConfig
from django.db.backends.signals import connection_created
from django.db.models.signals import post_migrate, pre_migrate

from conversations.management.backups import copy_before_migrating


class ConversationsConfig(AppConfig):
    name = "conversations"
    verbose_name = "Tracechat"

    def ready(self) -> None:
        import_module("conversations.accounts.changes")
        connection_created.connect(import_module("conversations.review.comparisons").teach_sqlite)
        pre_migrate.connect(copy_before_migrating, sender=self)
        post_migrate.connect(create_built_ins, sender=self)


def create_built_ins(sender: AppConfig, **kwargs: Any) -> None:
    from django.contrib.auth.management import create_permissions
    from django.contrib.auth.models import Group, Permission
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    from conversations.models import Assistant, SiteSettings

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        return  # the tables are not yet as the models describe them
    Assistant.create_built_ins()
    SiteSettings.load()
    create_permissions(sender, verbosity=0)
    reviewers, _ = Group.objects.get_or_create(name="Reviewers")
    reviewers.permissions.add(Permission.objects.get(content_type__app_label=sender.label, codename="review"))
