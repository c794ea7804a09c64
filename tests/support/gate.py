from pathlib import Path

from tests.support.site import eventually


class Gate:
    """The test's end of the sample tools that count their runs and then wait."""

    def __init__(self, path):
        self.path = path
        self.arguments = {"path": str(path)}

    @property
    def runs(self):
        return len(self.path.read_text()) if self.path.exists() else 0

    def wait_for_runs(self, count=1):
        eventually(lambda: self.runs >= count)

    def open(self):
        Path(f"{self.path}.go").touch()
