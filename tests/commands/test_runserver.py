import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tests.support.site import ROOT, environment, eventually, free_port, manage
from tests.support.visitor import Visitor, frames_until

SOURCE = ["chatsite", "conversations", "tools", "templates", "static", "locale"]


@pytest.fixture
def developing(transactional_db, tmp_path):
    """`runserver` in a copy of the source, which the test may edit."""
    for folder in SOURCE:
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "manage.py", tmp_path)
    port = free_port()
    command = [sys.executable, "-u", "manage.py", "runserver", str(port)]
    with (tmp_path / "log").open("w") as log:
        process = psutil.Popen(command, cwd=tmp_path, env=environment(), stdout=log, stderr=subprocess.STDOUT)
    server = SimpleNamespace(
        url=f"http://127.0.0.1:{port}", starts=lambda: (tmp_path / "log").read_text().count("is at")
    )
    try:
        eventually(server.starts, 40)
        yield server
    finally:
        for each in [*process.children(), process]:
            each.kill()


def test_edits_show_at_once_and_a_fault_shows_its_traceback(developing, user, assistant, tmp_path):
    visitor = Visitor(developing, user)
    with visitor.socket() as socket:
        visitor.send(assistant)
        frames_until(socket, 'data-status="done"')

    address = re.search(r'href="(\S+base.css)"', visitor.http.get("/").text)[1]
    longer = visitor.http.get(address).text + ".added { color: red }\n"
    (tmp_path / "static/css/base.css").write_text(longer, encoding="utf-8")
    served = visitor.http.get(address)
    assert served.text == longer and "max-age=0" in served.headers["Cache-Control"]

    base = tmp_path / "templates/base.html"
    base.write_text(base.read_text(encoding="utf-8").replace("</body>", "Edited</body>"), encoding="utf-8")
    assert "Edited</body>" in visitor.http.get("/").text

    with (tmp_path / "conversations/chat/sidebar.py").open("a") as source:
        source.write("def listing(*arguments): return 1 / 0\n")
    eventually(lambda: developing.starts() == 2, 40)
    assert visitor.http.get("/c/").text == "ZeroDivisionError: division by zero"
    del visitor.http.headers["HX-Request"]
    page = visitor.http.get("/c/")
    assert "return 1 / 0" in page.text and "Content-Security-Policy" not in page.headers


def test_it_listens_on_localhost_only():
    run = manage("runserver", "0.0.0.0:0")
    assert run.returncode == 1 and "localhost only" in run.stderr
