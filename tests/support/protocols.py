"""Drives a debugger as editors do: through MI, or through DAP."""

import ast
import contextlib
import json
import queue
import subprocess
import threading

import pytest

from support.debugger import command_line


class _Client(contextlib.AbstractContextManager):
    def __init__(self, debugger, interpreter, program):
        head, target = command_line(debugger, program)
        self._process = subprocess.Popen(
            [*head, f"--interpreter={interpreter}", *target], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._messages = queue.Queue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self):
        try:
            while line := self._process.stdout.readline():
                self._messages.put(self._read(line))
        finally:
            self._messages.put(None)

    def _send(self, text):
        self._process.stdin.write(text.encode())
        self._process.stdin.flush()

    def _until(self, is_last):
        messages = []
        while not messages or not is_last(messages[-1]):
            messages.append(self._messages.get(timeout=60))
            print(messages[-1])
            assert messages[-1] is not None, "the debugger ended, or broke the protocol"
        return messages

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()


class Mi(_Client):
    def __init__(self, debugger, program):
        super().__init__(debugger, "mi", program)
        self._records("-inferior-tty-set /dev/null", "^")

    def _read(self, line):
        assert line[:1] in b"~&@^*=+(", line
        return line.decode().rstrip("\n")

    def _records(self, command, last):
        self._send(command + "\n")
        *records, result = self._until(lambda record: record.startswith(last))
        return "".join(ast.literal_eval(record[1:]) for record in records if record[0] in "~&"), result

    def type(self, line):
        """What the console shows, and whether the command succeeded."""
        text, result = self._records(f"-interpreter-exec console {json.dumps(line)}", "^")
        if result.startswith("^error"):
            return text + ast.literal_eval(result.partition("msg=")[2]), False
        return text, True

    def run(self):
        """What the console shows, and whether the program stopped at a breakpoint."""
        text, stop = self._records("-exec-run", "*stopped")
        return text, 'reason="breakpoint-hit"' in stop and "line=" in stop


class Dap(_Client):
    def __init__(self, debugger, program):
        probe = [debugger, "-nx", "-batch", "-ex", "python import os; os.stat(gdb.PYTHONDIR + '/gdb/dap')"]
        if subprocess.run(probe, capture_output=True).returncode:
            pytest.skip("DAP needs gdb 14")
        super().__init__(debugger, "dap", None)
        self._program, self._number = str(program), 0
        self._request("initialize", adapterID="gdb")
        self.type(f"file {program}")

    def _read(self, line):
        assert line.startswith(b"Content-Length:") and self._process.stdout.readline() == b"\r\n", line
        return json.loads(self._process.stdout.read(int(line.split()[1])))

    def _post(self, command, **arguments):
        self._number += 1
        body = json.dumps(
            {"seq": self._number, "type": "request", "command": command, "arguments": arguments}
        )
        self._send(f"Content-Length: {len(body)}\r\n\r\n{body}")

    def _request(self, command, **arguments):
        self._post(command, **arguments)
        return self._until(lambda message: message.get("request_seq") == self._number)

    def type(self, line):
        reply = self._request("evaluate", expression=line, context="repl")[-1]
        return reply["body"]["result"] if reply["success"] else reply["message"], reply["success"]

    def run(self):
        self._post("launch", program=self._program)
        self._post("configurationDone")
        messages = self._until(lambda message: message.get("event") in ("stopped", "exited"))
        stop = messages[-1]["body"]
        # Console output comes through a pipe that another thread reads, so it may follow the stop.
        self._post("evaluate", expression="python import os; os.write(1, b'<end>\\n')", context="repl")
        messages += self._until(lambda message: "<end>" in message.get("body", {}).get("output", ""))
        text = "".join(message["body"]["output"] for message in messages if message.get("event") == "output")
        return text, stop.get("reason") == "breakpoint"
