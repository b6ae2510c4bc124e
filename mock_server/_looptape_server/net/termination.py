"""Turn a request to end the process into an interrupt, while there is a recording that would be lost with it."""

import os
import signal
import threading

_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Terminated(KeyboardInterrupt):
    """The process was told to end. It unwinds as after Ctrl-C."""


class _Interrupter:
    """The signal handler. It acts once, in the process that set it: a second signal, or a child, ends at once."""

    def __init__(self) -> None:
        self._pid = os.getpid()

    def __call__(self, number: int, frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        if os.getpid() != self._pid:
            signal.raise_signal(number)
        raise Terminated(signal.Signals(number).name)


def interrupt_on_termination() -> None:
    """Handle the signals that the program has left at their default. Only the main thread can."""
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _Interrupter())


def restore_termination() -> None:
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if isinstance(signal.getsignal(number), _Interrupter):
                signal.signal(number, signal.SIG_DFL)
