"""Keeps several server processes running on one listening socket."""

import multiprocessing
import os
import signal
import socket
import threading
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import django


def supervise(listener: socket.socket, count: int) -> None:
    def spawn() -> BaseProcess:
        process = multiprocessing.get_context("spawn").Process(target=_work, args=[listener])
        process.start()
        return process

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    workers: list[BaseProcess] = []
    try:
        while True:
            workers = [worker for worker in workers if worker.is_alive()]
            workers += [spawn() for _ in range(count - len(workers))]
            wait([worker.sentinel for worker in workers])
            time.sleep(0.5)
    except KeyboardInterrupt:
        listener.close()
        for worker in workers:
            worker.terminate()
        for worker in workers:
            worker.join()


def _work(listener: socket.socket) -> None:
    django.setup()
    from chatsite.server.process import serve  # it imports models, so Django comes first

    threading.Thread(target=_exit_with_parent, daemon=True).start()
    serve(listener)


def _exit_with_parent() -> None:
    """Orphans would keep the port from a new supervisor."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
