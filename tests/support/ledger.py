class Ledger:
    """The test's end of the sample tool that pays refunds."""

    def __init__(self, path):
        self.path = path

    def refund(self, amount=899):
        return "refund", {"ledger": str(self.path), "amount": amount}

    @property
    def paid(self):
        return [int(line) for line in self.path.read_text().split()] if self.path.exists() else []
