"""Starts Chainlit, and speaks Socket.IO to it as its page does."""

import json
import shutil
import uuid

from benchmarks.harness import ROOT, SCRATCH, Process, Reader, free_port, session


def chainlit(executable: str) -> Process:
    port = free_port()
    shutil.copy(ROOT / "benchmarks/chainlit_app.py", SCRATCH)
    command = (executable, "run", "chainlit_app.py", "--headless", "--host", "127.0.0.1", "--port", port)
    return Process(
        *command,
        port=port,
        cwd=SCRATCH,
        CHAINLIT_AUTH_SECRET="x" * 64,
        TRACELOOP_TELEMETRY="false",
        DATABASE_URL="",
    )


class ChainlitTab:
    def __init__(self, server: Process) -> None:
        self.server = server
        self.http = session()

    async def open(self) -> "ChainlitTab":
        await self.http.post(
            f"{self.server.url}/login", data={"username": uuid.uuid4().hex, "password": "any"}
        )
        self.socket = await self.http.ws_connect(f"{self.server.url}/ws/socket.io/?EIO=4&transport=websocket")
        identity = {"clientType": "webapp", "sessionId": str(uuid.uuid4()), "threadId": "", "userEnv": "{}"}
        await self.socket.receive()
        await self.socket.send_str("40" + json.dumps(identity))
        await self.socket.receive()
        await self.socket.send_str('42["connection_successful"]')
        return self

    async def ask(self, prompt: str) -> Reader:
        reader = Reader()
        said = {
            "id": str(uuid.uuid4()),
            "type": "user_message",
            "output": prompt,
            "createdAt": "2027-01-01T00:00:00Z",
        }
        await self.socket.send_str(
            "42" + json.dumps(["client_message", {"message": said, "fileReferences": []}])
        )
        async for message in self.socket:
            reader.feed(message.data)
            if message.data == "2":
                await self.socket.send_str("3")
            elif reader.first and message.data.startswith('42["task_end"'):
                return reader
        raise ConnectionError("The socket closed.")

    async def close(self) -> None:
        await self.socket.close()
        await self.http.close()
