"""Checks that a test can count, and keep from ending."""

from harness.waiting import wait_for


class HeldChecks:
    """Each run notes its check's name and the content of app.txt, then waits while it is held."""

    def __init__(self, folder):
        folder.mkdir()
        self._folder = folder
        self._log = folder / "started"
        self._log.touch()

    def command(self, name, then="! grep -q broken app.txt"):
        waits = f"while test -e '{self._folder}/{name}'; do sleep 0.05; done"
        return f"echo {name} $(cat app.txt) >> '{self._log}'; {waits}; {then}"

    def path(self, name):
        """The file that exists while the check is held."""
        return self._folder / name

    def hold(self, name):
        (self._folder / name).touch()

    def release(self, name):
        (self._folder / name).unlink()

    @property
    def started(self):
        return self._log.read_text().splitlines()

    def wait_for(self, line, times=1):
        wait_for(lambda: self.started.count(line) >= times)


class Background:
    """A command that was started, with its output in a file."""

    def __init__(self, repo, args, log):
        self._log = log
        with log.open("wb") as file:
            self.process = repo.start(*args, stdout=file, stderr=file)

    @property
    def output(self):
        return self._log.read_text()

    def wait_for(self, text, after=""):
        """Wait for the text to appear, at some place behind `after`."""
        try:
            wait_for(lambda: text in (self.output.partition(after)[2] if after else self.output))
        except AssertionError:
            raise AssertionError(f"no {text!r} after {after!r} in:\n{self.output}") from None

    def finish(self):
        code = self.process.wait(60)
        assert "Traceback" not in self.output and "a fault in" not in self.output, self.output
        return code

    def stop(self):
        self.process.terminate()
        return self.finish()
