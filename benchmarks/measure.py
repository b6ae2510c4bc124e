"""Interleaved measurement, and the rows of the table."""

import time
from statistics import median


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def interleaved(rounds, contenders):
    """The median of what each function returns. They take turns, after one round to warm up."""
    samples = {name: [] for name in contenders}
    for number in range(rounds + 1):
        for name in list(contenders)[:: -1 if number % 2 else 1]:
            samples[name].append(contenders[name]())
    return {name: median(values[1:]) for name, values in samples.items()}


def duration(seconds):
    scale, unit = (1e6, "µs") if seconds < 0.9995e-3 else (1e3, "ms") if seconds < 0.9995 else (1, "s")
    return f"{seconds * scale:.3g} {unit}"


def ratio_row(work, ours, peers, target=None):
    """Our seconds over those of the fastest peer."""
    ratio = ours / min(peers.values())
    beside = ", ".join(f"{name} {duration(seconds)}" for name, seconds in peers.items())
    verdict = (f"≤ {target:.2f}", "yes" if ratio <= target else "**no**") if target else ("", "")
    return work, duration(ours), beside, f"{ratio:.2f}", *verdict
