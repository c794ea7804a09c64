import django.db.models.deletion
from django.db import migrations, models

import conversations.models.fields

LOG_INDEXES = ["log", "log_by_tool", "log_by_user", "log_by_model", "log_by_assistant", "log_of_unusual"]
PROTECT = django.db.models.deletion.PROTECT


class Migration(migrations.Migration):
    dependencies = [("conversations", "0001_initial")]

    operations = [
        migrations.AddField("provider", "archived_at", models.DateTimeField(editable=False, null=True)),
        migrations.AddField("assistant", "archived_at", models.DateTimeField(editable=False, null=True)),
        migrations.AlterField("assistant", "name", models.CharField(max_length=100, verbose_name="name")),
        migrations.AddConstraint(
            "assistant",
            models.UniqueConstraint(
                condition=models.Q(archived_at=None), fields=["name"], name="assistant_names_differ"
            ),
        ),
        migrations.AlterField(
            "assistant",
            "provider",
            models.ForeignKey(
                "conversations.provider", PROTECT, related_name="assistants", verbose_name="provider"
            ),
        ),
        migrations.AlterField(
            "turn", "assistant", models.ForeignKey("conversations.assistant", PROTECT, null=True)
        ),
        migrations.AlterField(
            "conversation",
            "assistant",
            models.ForeignKey("conversations.assistant", PROTECT, null=True, verbose_name="assistant"),
        ),
        migrations.AddField("conversation", "fingerprint", models.CharField(blank=True, max_length=64)),
        migrations.AddConstraint(
            "conversation",
            models.UniqueConstraint(
                condition=~models.Q(fingerprint=""), fields=["fingerprint", "owner"], name="imported_once"
            ),
        ),
        migrations.AddField(
            "note",
            "demo",
            models.ForeignKey("conversations.conversation", models.CASCADE, null=True, related_name="+"),
        ),
        # Links that exist stay public. New ones are not.
        migrations.AddField(
            "share", "is_public", models.BooleanField(default=True, verbose_name="opens without signing in")
        ),
        migrations.AlterField(
            "share", "is_public", models.BooleanField(default=False, verbose_name="opens without signing in")
        ),
        migrations.AddField(
            "sitesettings", "setup_nonce", models.CharField(blank=True, editable=False, max_length=32)
        ),
        # The next two migrations fill the new column, and build the indexes on it.
        *(migrations.RemoveIndex("toolcall", name) for name in LOG_INDEXES),
        migrations.RenameField("toolcall", "assistant", "assistant_name"),
        migrations.AddField(
            "toolcall",
            "assistant",
            models.ForeignKey(
                "conversations.assistant",
                PROTECT,
                db_index=False,
                null=True,
                related_name="+",
                verbose_name="assistant",
            ),
        ),
        migrations.AddField("toolcall", "repeats", conversations.models.fields.CleanJson(null=True)),
    ]
