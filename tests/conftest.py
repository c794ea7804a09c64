import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group, User
from django.db import connection
from django.test import Client
from django.utils import timezone, translation
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from conversations import actions, toolbox
from conversations.chat import rate_limit
from conversations.engine import rounds
from conversations.models import Assistant, Provider
from conversations.runtime.foreground import foreground
from tests.support import provider as scripted
from tests.support.gate import Gate
from tests.support.ledger import Ledger
from tests.support.site import Server

hypothesis_settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
hypothesis_settings.load_profile("seeded")
KEY = "sk-test-0123456789abcdef"


@pytest.fixture(scope="session")
def django_db_modify_db_settings(request):
    """Each process has its own data folder, so only PostgreSQL's databases need distinct names."""
    if connection.vendor == "postgresql":
        request.getfixturevalue("django_db_modify_db_settings_parallel_suffix")


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup, django_db_blocker):
    yield
    if connection.vendor == "postgresql":  # the engine's threads are still connected
        with django_db_blocker.unblock(), connection.cursor() as cursor:
            cursor.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()"
            )


@pytest.fixture(autouse=True)
def _fresh_state(monkeypatch):
    monkeypatch.setattr(rounds, "RETRY_SECONDS", (0.01, 0.01))
    rounds._learned.clear()
    rate_limit._sent_at.clear()
    translation.activate("en")
    timezone.deactivate()


@pytest.fixture
def user(transactional_db):
    return User.objects.create_user("owner", "owner@example.org")


@pytest.fixture
def stranger(transactional_db):
    return User.objects.create_user("stranger")


@pytest.fixture
def reviewer(transactional_db):
    account = User.objects.create_user("reviewer")
    account.groups.add(Group.objects.get(name="Reviewers"))
    return account


@pytest.fixture
def admin(transactional_db):
    return User.objects.create_superuser("admin")


@pytest.fixture
def as_user():
    def sign_in(account, **headers):
        client = Client(headers=headers)
        if account:
            client.force_login(account, "django.contrib.auth.backends.ModelBackend")
        return client

    return sign_in


@pytest.fixture
def provider():
    server = scripted.Provider()
    yield server
    server.shutdown()
    server.server_close()
    assert server.violations == []


@pytest.fixture
def assistant(transactional_db, provider):
    row = Provider(name="Scripted", base_url=provider.url)
    row.set_key(KEY)
    row.save()
    return Assistant.objects.create(name="Tester", provider=row, model="vendor/scripted")


@pytest.fixture
def offline(transactional_db):
    return Assistant.objects.get(provider__kind="demo")


@pytest.fixture
def gate(tmp_path):
    gate = Gate(tmp_path / "gate")
    yield gate
    gate.open()


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "ledger")


class Chat:
    """One conversation, run by the real engine on a thread of this process."""

    def __init__(self, user, assistant, threads):
        self.user = user
        self.assistant = assistant
        self.pk = uuid.uuid4()
        self.threads = threads

    def question(self, text, assistant=None, tools=None, tool_choice="", **options):
        off = toolbox.everything().keys() - set(tools) if tools is not None else ()
        switches = actions.Switches(frozenset(off), tool_choice)
        return actions.Question(text, assistant or self.assistant, switches, **options)

    def send(self, text="Hello", **options):
        return actions.send(self.user, self.pk, self.question(text, **options))

    def edit(self, trace, text, **options):
        return self.run(actions.branch(self.user, trace.turn, self.question(text, **options)))

    def regenerate(self, trace, **options):
        return self.edit(trace, trace.question, **options)

    def retry(self, turn):
        return self.run(actions.retry(self.user, turn.pk, self.assistant, actions.Switches.of(turn)))

    def decide(self, call, approved=True, reason=""):
        return self.run(actions.decide(self.user, call.pk, approved, reason))

    def start(self, turn):
        def work():
            with foreground(lambda event, trace: None) as engine:
                trace = engine.run(turn)
            connection.close()
            return trace

        return self.threads.submit(work)

    def run(self, turn):
        return self.start(turn).result(30)

    def ask(self, text="Hello", **options):
        return self.run(self.send(text, **options))


@pytest.fixture
def chat(user, assistant):
    with ThreadPoolExecutor(3) as threads:
        yield Chat(user, assistant, threads)


@pytest.fixture(scope="module")
def server(django_db_setup):
    # Accounts of different tests may get the same id.
    running = Server(TRACECHAT_MAX_MESSAGES_PER_MINUTE=1000).start()
    yield running
    running.stop()
    assert "Traceback" not in running.log


@pytest.fixture
def servers(transactional_db):
    """Starts servers that end with the test."""
    started = []

    def start(*arguments, **env):
        started.append(Server(*arguments, **env))
        return started[-1].start()

    yield start
    for each in started:
        each.process.kill()
        each.process.wait()
