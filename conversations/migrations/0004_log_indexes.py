from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('conversations', '0003_link_assistants_and_demo_notes'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveField(
            model_name='toolcall',
            name='assistant_name',
        ),
        migrations.AlterField(
            model_name='toolcall',
            name='status',
            field=models.CharField(choices=[('queued', 'Queued'), ('awaiting_approval', 'Awaiting approval'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('interrupted', 'Interrupted'), ('denied', 'Denied'), ('cancelled', 'Cancelled')], max_length=17, verbose_name='status'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(fields=['created_at', 'id', 'name', 'model', 'assistant', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(fields=['name', 'created_at', 'id', 'model', 'assistant', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_by_tool'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(fields=['user', 'created_at', 'id', 'name', 'model', 'assistant', 'duration_ms', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_by_user'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(fields=['model', 'created_at', 'id', 'name', 'assistant', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_by_model'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(fields=['assistant', 'created_at', 'id', 'name', 'model', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_by_assistant'),
        ),
        migrations.AddIndex(
            model_name='toolcall',
            index=models.Index(condition=models.Q(('status', 'queued'), ('status', 'awaiting_approval'), ('status', 'running'), ('status', 'failed'), ('status', 'interrupted'), ('status', 'denied'), ('status', 'cancelled'), ('origin', 'provider'), ('origin', 'manual'), ('origin', 'import'), ('origin', 'demo'), ('verdict', 'good'), ('verdict', 'bad'), ('rating', 1), ('rating', -1), ('duration_ms__gte', 2000), _connector='OR'), fields=['created_at', 'id', 'name', 'model', 'assistant', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_of_unusual'),
        ),
    ]
