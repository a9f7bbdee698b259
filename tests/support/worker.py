"""Calls an engine, a function that runs a model, in a process that may crash."""

import multiprocessing
import signal

# Only a hang takes this long.
SECONDS_ALLOWED = 300


class EngineError(Exception):
    """An engine refused a model, or crashed on it."""

    def __init__(self, engine, message, crashed=False):
        super().__init__(message)
        self.kind = f"{engine.__name__} {'crashes' if crashed else 'fails'}"


def serve(connection):
    while True:
        try:
            engine, arguments, keywords = connection.recv()
        except EOFError:
            return
        signal.alarm(SECONDS_ALLOWED)
        try:
            connection.send(engine(*arguments, **keywords))
        except Exception as error:
            connection.send(f"{type(error).__name__}: {error}")
        signal.alarm(0)


class Worker:
    """A process that runs engines, and is replaced when one kills it."""

    def __init__(self):
        self._process = self._connection = None

    def run(self, engine, *arguments, **keywords):
        """What the engine returns, which must not be a string."""
        if not self._process:
            context = multiprocessing.get_context("spawn")
            self._connection, theirs = context.Pipe()
            self._process = context.Process(target=serve, args=[theirs], daemon=True)
            self._process.start()
            theirs.close()
        self._connection.send((engine, arguments, keywords))
        try:
            answer = self._connection.recv()
        except (EOFError, ConnectionResetError):
            code = self.close()
            raise EngineError(engine, signal.Signals(-code).name if code < 0 else f"exit code {code}", True) from None
        if isinstance(answer, str):
            raise EngineError(engine, answer)
        return answer

    def close(self):
        """Gives the exit code."""
        process, self._process = self._process, None
        if not process:
            return None
        self._connection.close()
        process.join()
        return process.exitcode
