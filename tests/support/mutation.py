"""Mutate valid JSON from a fixed seed."""

import copy
import os

# More rounds, from another seed, make these a fuzzer: see docs/architecture.md.
ROUNDS, SEED = int(os.environ.get("LOOPTAPE_FUZZ_ROUNDS", "1500")), os.environ.get("LOOPTAPE_FUZZ_SEED", "0")
ODD = [None, True, False, 0, -1, 1.5, 10**30, "", " ", "é\0"]
ODD += [[], [[]], [None], [{}], ["a"], {}, {"type": []}, {"a": {}}]


def places(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def mutated(value, donors, choose):
    """Replace, remove or add a few members, with odd values and with parts of other valid inputs."""
    value = copy.deepcopy(value)
    for _ in range(choose.randint(1, 3)):
        (holder, key), (donor, donated) = choose.choice([*places(value), ([0], 0)]), choose.choice(donors)
        new, action = copy.deepcopy(choose.choice([donor[donated], choose.choice(ODD)])), choose.random()
        if action < 0.15:
            del holder[key]
        elif action < 0.45:
            holder.update({str(donated): new}) if isinstance(holder, dict) else holder.insert(key, new)
        else:
            holder[key] = new
    return value
