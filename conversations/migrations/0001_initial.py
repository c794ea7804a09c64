import conversations.models.fields
import conversations.models.share
import django.core.validators
import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Assistant',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True, verbose_name='name')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model')),
                ('system_prompt', models.TextField(blank=True, default="You are a helpful assistant. When a tool can answer better than your memory, call it, and make independent calls together. If a tool fails, say so and do not invent its result. Answer in the user's language.", verbose_name='system prompt')),
                ('prompt_is_private', models.BooleanField(default=False, verbose_name='keep the prompt private')),
                ('all_tools', models.BooleanField(default=True, verbose_name='offer all built-in and own tools')),
                ('tools', models.JSONField(blank=True, default=list, verbose_name='tools')),
                ('tool_choice', models.CharField(default='auto', max_length=64, verbose_name='tool choice')),
                ('hosted_tools', models.JSONField(blank=True, default=list, verbose_name="provider's own tools")),
                ('options', models.JSONField(blank=True, default=dict, verbose_name='extra request options')),
                ('answer_schema', models.TextField(blank=True, verbose_name='JSON Schema of the answer')),
                ('starters', models.TextField(blank=True, verbose_name='starter prompts')),
                ('is_default', models.BooleanField(default=False, verbose_name='use for new chats')),
                ('is_active', models.BooleanField(default=True, verbose_name='available to users')),
            ],
        ),
        migrations.CreateModel(
            name='Message',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('role', models.CharField(choices=[('user', 'User'), ('assistant', 'Assistant'), ('tool', 'Tool')], max_length=9)),
                ('author', models.CharField(blank=True, max_length=16)),
                ('private', conversations.models.fields.CleanJson(null=True)),
                ('content', conversations.models.fields.CleanText(blank=True)),
                ('reasoning', conversations.models.fields.CleanText(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', models.CharField(max_length=200, unique=True, verbose_name='model')),
                ('input', models.DecimalField(decimal_places=4, max_digits=12, validators=[django.core.validators.MinValueValidator(0)], verbose_name='per million input tokens')),
                ('output', models.DecimalField(decimal_places=4, max_digits=12, validators=[django.core.validators.MinValueValidator(0)], verbose_name='per million output tokens')),
            ],
            options={
                'verbose_name': 'price',
                'verbose_name_plural': 'prices',
            },
        ),
        migrations.CreateModel(
            name='SiteSettings',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('sharing', models.BooleanField(default=True, help_text='When off, no link opens and none can be made.', verbose_name='allow share links')),
            ],
            options={
                'verbose_name': 'site settings',
                'verbose_name_plural': 'site settings',
            },
        ),
        migrations.CreateModel(
            name='Snapshot',
            fields=[
                ('id', models.CharField(max_length=32, primary_key=True, serialize=False)),
                ('json', models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name='Conversation',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('title', conversations.models.fields.CleanText(verbose_name='title')),
                ('origin', models.CharField(choices=[('chat', 'Chat'), ('import', 'Imported'), ('demo', 'Demo data')], default='chat', max_length=8, verbose_name='origin')),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='updated')),
                ('deleted_at', models.DateTimeField(null=True, verbose_name='deleted')),
                ('assistant', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to='conversations.assistant', verbose_name='assistant')),
                ('owner', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL, verbose_name='user')),
            ],
            options={
                'verbose_name': 'conversation',
                'verbose_name_plural': 'conversations',
            },
        ),
        migrations.CreateModel(
            name='Note',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('title', conversations.models.fields.CleanText()),
                ('text', conversations.models.fields.CleanText()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('owner', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Provider',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('kind', models.CharField(choices=[('stored', 'Stored'), ('environment', 'Environment'), ('demo', 'Demo')], default='stored', max_length=12)),
                ('base_url', models.CharField(max_length=500, verbose_name='base URL')),
                ('api', models.CharField(choices=[('chat', 'Chat Completions'), ('responses', 'Responses')], default='chat', max_length=12, verbose_name='API')),
                ('encrypted_key', models.TextField(blank=True)),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('kind', 'stored'), _negated=True), fields=('kind',), name='one_built_in')],
            },
        ),
        migrations.AddField(
            model_name='assistant',
            name='provider',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='assistants', to='conversations.provider', verbose_name='provider'),
        ),
        migrations.CreateModel(
            name='Share',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token', models.CharField(default=conversations.models.share.new_token, max_length=32, unique=True)),
                ('with_outputs', models.BooleanField(verbose_name='with tool outputs')),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='created')),
                ('expires_at', models.DateTimeField(null=True, verbose_name='expires')),
                ('frozen', conversations.models.fields.CleanText()),
                ('conversation', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='shares', to='conversations.conversation', verbose_name='conversation')),
            ],
            options={
                'verbose_name': 'share link',
                'verbose_name_plural': 'share links',
            },
        ),
        migrations.CreateModel(
            name='Round',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', conversations.models.fields.CleanText()),
                ('choice', models.CharField(default='auto', max_length=64)),
                ('workarounds', models.JSONField(default=list)),
                ('structured', models.BooleanField(default=False)),
                ('skipped_turns', models.PositiveIntegerField(default=0)),
                ('message_count', models.PositiveIntegerField()),
                ('input_tokens', models.PositiveIntegerField(null=True)),
                ('output_tokens', models.PositiveIntegerField(null=True)),
                ('started_at', models.DateTimeField(db_index=True, null=True)),
                ('first_token_at', models.DateTimeField(null=True)),
                ('finished_at', models.DateTimeField(null=True)),
                ('finish_reason', conversations.models.fields.CleanText(blank=True)),
                ('cause', models.CharField(blank=True, max_length=16)),
                ('error', conversations.models.fields.CleanText(blank=True)),
                ('draft', conversations.models.fields.CleanJson(default=dict)),
                ('message', models.OneToOneField(null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='round', to='conversations.message')),
                ('options', models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='conversations.snapshot')),
                ('prompt', models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='conversations.snapshot')),
                ('tools', models.ForeignKey(on_delete=django.db.models.deletion.DO_NOTHING, related_name='+', to='conversations.snapshot')),
            ],
        ),
        migrations.CreateModel(
            name='ToolCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('assistant', conversations.models.fields.CleanText(blank=True, verbose_name='assistant')),
                ('model', conversations.models.fields.CleanText(blank=True, verbose_name='model')),
                ('origin', models.CharField(choices=[('model', 'Asked for by the model'), ('provider', 'Run by the provider'), ('manual', 'Manual run'), ('import', 'Imported'), ('demo', 'Demo data')], default='model', max_length=8, verbose_name='origin')),
                ('position', models.PositiveIntegerField(default=0)),
                ('provider_id', conversations.models.fields.CleanText(blank=True)),
                ('name', conversations.models.fields.CleanText(verbose_name='tool')),
                ('freeform', models.BooleanField(default=False)),
                ('status', models.CharField(choices=[('awaiting_approval', 'Awaiting approval'), ('running', 'Running'), ('succeeded', 'Succeeded'), ('failed', 'Failed'), ('interrupted', 'Interrupted'), ('denied', 'Denied'), ('cancelled', 'Cancelled')], max_length=17, verbose_name='status')),
                ('failure', models.CharField(blank=True, choices=[('unknown_tool', 'Unknown tool'), ('bad_arguments', 'Bad arguments'), ('not_allowed', 'Not allowed'), ('timeout', 'Timeout'), ('tool_error', 'Tool error'), ('exception', 'Exception')], max_length=13)),
                ('error_group', conversations.models.fields.CleanText(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now, verbose_name='time')),
                ('started_at', models.DateTimeField(null=True)),
                ('duration_ms', models.FloatField(null=True, verbose_name='duration (ms)')),
                ('approved', models.BooleanField(null=True)),
                ('decided_at', models.DateTimeField(null=True)),
                ('denial_reason', conversations.models.fields.CleanText(blank=True)),
                ('verdict', models.CharField(blank=True, choices=[('good', 'Good'), ('bad', 'Bad')], max_length=4, verbose_name='verdict')),
                ('verdict_note', conversations.models.fields.CleanText(blank=True)),
                ('rating', models.SmallIntegerField(default=0)),
                ('summary', conversations.models.fields.CleanText(blank=True)),
                ('output_chars', models.PositiveIntegerField(default=0)),
                ('private', conversations.models.fields.CleanJson(null=True)),
                ('extras', conversations.models.fields.CleanJson(null=True)),
                ('arguments', conversations.models.fields.CleanText(blank=True, verbose_name='arguments')),
                ('traceback', conversations.models.fields.CleanText(blank=True)),
                ('output', conversations.models.fields.CleanText(blank=True, verbose_name='output')),
                ('decided_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('result', models.OneToOneField(null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='call', to='conversations.message')),
                ('round', models.ForeignKey(null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='calls', to='conversations.round')),
                ('user', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL, verbose_name='user')),
                ('verdict_by', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'verbose_name': 'tool call',
                'verbose_name_plural': 'tool calls',
                'permissions': [('review', "Can review all users' tool calls")],
            },
        ),
        migrations.CreateModel(
            name='Attachment',
            fields=[
                ('id', models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ('name', conversations.models.fields.CleanText()),
                ('media_type', conversations.models.fields.CleanText()),
                ('data', models.BinaryField()),
                ('call', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attachments', to='conversations.toolcall')),
            ],
        ),
        migrations.CreateModel(
            name='Turn',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('depth', models.PositiveIntegerField(default=0)),
                ('submit_key', models.CharField(max_length=64)),
                ('tools', models.JSONField(default=list)),
                ('tools_off', models.JSONField(default=list)),
                ('tool_choice', models.CharField(default='auto', max_length=64)),
                ('language', models.CharField(default='en', max_length=10)),
                ('skipped_turns', models.PositiveIntegerField(default=0)),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('waiting', 'Waiting for approval'), ('done', 'Done'), ('failed', 'Failed'), ('stopped', 'Stopped')], default='queued', max_length=8)),
                ('epoch', models.PositiveIntegerField(default=0)),
                ('lease_until', models.DateTimeField(null=True)),
                ('crashes', models.PositiveSmallIntegerField(default=0)),
                ('stop_requested', models.BooleanField(default=False)),
                ('rounds_before_retry', models.PositiveIntegerField(default=0)),
                ('cause', models.CharField(blank=True, max_length=16)),
                ('error', conversations.models.fields.CleanText(blank=True)),
                ('rating', models.SmallIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('assistant', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to='conversations.assistant')),
                ('conversation', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='turns', to='conversations.conversation')),
                ('parent', models.ForeignKey(null=True, on_delete=django.db.models.deletion.DO_NOTHING, related_name='children', to='conversations.turn')),
            ],
        ),
        migrations.AddField(
            model_name='toolcall',
            name='turn',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='calls', to='conversations.turn'),
        ),
        migrations.AddField(
            model_name='round',
            name='turn',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rounds', to='conversations.turn'),
        ),
        migrations.AddField(
            model_name='message',
            name='turn',
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='messages', to='conversations.turn'),
        ),
        migrations.AddField(
            model_name='conversation',
            name='head',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='conversations.turn'),
        ),
        migrations.AddIndex(
            model_name='turn',
            index=models.Index(condition=models.Q(('lease_until__isnull', False)), fields=['lease_until'], name='leases'),
        ),
        migrations.AddIndex(
            model_name='turn',
            index=models.Index(condition=models.Q(('rating', 0), _negated=True), fields=['created_at'], name='rated_turns'),
        ),
        migrations.AddConstraint(
            model_name='turn',
            constraint=models.UniqueConstraint(fields=('conversation', 'submit_key'), name='resend_is_ignored'),
        ),
        migrations.AddConstraint(
            model_name='turn',
            constraint=models.UniqueConstraint(condition=models.Q(('status__in', ('queued', 'running', 'waiting'))), fields=('conversation',), name='one_unfinished_turn'),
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
            index=models.Index(condition=models.Q(('status', 'awaiting_approval'), ('status', 'running'), ('status', 'failed'), ('status', 'interrupted'), ('status', 'denied'), ('status', 'cancelled'), ('origin', 'provider'), ('origin', 'manual'), ('origin', 'import'), ('origin', 'demo'), ('verdict', 'good'), ('verdict', 'bad'), ('rating', 1), ('rating', -1), ('duration_ms__gte', 2000), _connector='OR'), fields=['created_at', 'id', 'name', 'model', 'assistant', 'duration_ms', 'user', 'status', 'origin', 'verdict', 'rating', 'failure', 'error_group', 'turn'], name='log_of_unusual'),
        ),
        migrations.AddConstraint(
            model_name='message',
            constraint=models.UniqueConstraint(fields=('turn', 'position'), name='message_order'),
        ),
        migrations.AddIndex(
            model_name='conversation',
            index=models.Index(fields=['owner', '-updated_at'], name='sidebar'),
        ),
        migrations.AddIndex(
            model_name='conversation',
            index=models.Index(fields=['updated_at'], name='conversations_by_age'),
        ),
    ]
