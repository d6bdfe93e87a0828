"""A stop signal is noticed whichever thread the system gives it to."""

import os
import signal
import sys

import psutil
import pytest
from harness import wait_for


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets `kill` choose a thread")
@pytest.mark.parametrize("options", [[], ["--range", "HEAD~..", "-j", "2"]])
def test_a_signal_to_a_background_thread_stops_the_run(plain, switch, scratch, options):
    plain.policy(tests="echo started; sleep 0.3; touch $SWITCH; sleep 300")
    with plain.start("run", *options) as process:
        try:
            wait_for(switch.exists)
            newest_thread = psutil.Process(process.pid).threads()[-1].id
            assert newest_thread != process.pid
            os.kill(newest_thread, signal.SIGINT)
            assert process.wait(timeout=60) == 130
        finally:
            process.kill()
