"""Talks to a real kernel, as a front end does."""

from contextlib import contextmanager
from dataclasses import dataclass

from jupyter_client.manager import start_new_kernel

_PATIENCE_SECONDS = 120


@dataclass
class Outputs:
    messages: list

    def of_type(self, kind):
        return [message["content"] for message in self.messages if message["msg_type"] == kind]

    def shown(self, mime="text/plain"):
        assert not self.of_type("error"), self.error
        assert not self.of_type("stream")
        return [content["data"][mime] for content in self.of_type("display_data")]

    @property
    def text(self):
        """The one thing that was shown, on one line."""
        (only,) = self.shown()
        return " ".join(only.split())

    @property
    def value(self):
        (result,) = self.of_type("execute_result")
        return result["data"]["text/plain"]

    @property
    def error(self):
        (error,) = self.of_type("error")
        return "\n".join(error["traceback"])


class Client:
    def __init__(self, manager, client):
        self.manager, self._client = manager, client

    def run(self, cell, on_message=lambda message: None, cell_id=None):
        content = {"code": cell, "silent": False, "allow_stdin": False, "stop_on_error": False}
        metadata = {"cellId": cell_id} if cell_id else {}
        request = self._client.session.msg("execute_request", content, metadata=metadata)
        self._client.shell_channel.send(request)
        messages = []
        while not messages or messages[-1]["content"].get("execution_state") != "idle":
            message = self._client.get_iopub_msg(timeout=_PATIENCE_SECONDS)
            if message["parent_header"].get("msg_id") == request["msg_id"]:
                messages.append(message)
                on_message(message)
        return Outputs(messages)

    def ask(self, question, marked):
        """Ask to "complete" or "inspect" at the | in the text."""
        send = getattr(self._client, question)
        code, cursor = marked.replace("|", ""), marked.index("|")
        return send(code, cursor, reply=True, timeout=_PATIENCE_SECONDS)["content"]


@contextmanager
def started(name):
    manager, client = start_new_kernel(kernel_name=name, startup_timeout=_PATIENCE_SECONDS)
    try:
        yield Client(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
