"""Fit Gemini's token weights to half of the files of some traffic, and measure the estimates on the other half.

    python -m benchmarks.gemini_tokens TRAFFIC.jsonl.gz [--write]

It needs numpy, and traffic as `fit_tokens` does. Unlike that, it measures every request, whatever it holds.
"""

import argparse
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import NamedTuple

from _looptape_server.model.estimator import Weights
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.usage.tokens import count_request
from benchmarks.fit_tokens import HEADER, PROVIDERS, Sample, api_and_body, fit_families, report

FILES_OR_BUILT_INS = re.compile(
    r'"((inline|file)_?[dD]ata|cachedContent|googleSearch|urlContext|fileSearch|codeExecution)"'
)
PROMPT_TOKENS = re.compile(r'"promptTokenCount": *(\d+)')


class Request(NamedTuple):
    sample: Sample
    """Its tokens are those that the weights have to account for."""
    real: int
    is_text: bool

    @property
    def is_held_out(self):
        return zlib.crc32(self.sample.file.encode()) % 2 == 1

    def error(self, weights):
        return abs(round(weights[self.sample.family] @ self.sample.counts) - self.sample.tokens) / self.real


def read_requests(path):
    with gzip.open(path) as lines:
        for exchange in map(json.loads, lines):
            if counted := PROMPT_TOKENS.findall(exchange["response"]):
                api, body = api_and_body(exchange)
                conversation = api.read(body, NO_CONTEXT)
                counts, unweighed = count_request(conversation)
                real, family = int(counted[-1]), conversation.estimator.family
                sample = Sample(path.name, exchange["file"], "google", family, counts, real - unweighed)
                yield Request(sample, real, not FILES_OR_BUILT_INS.search(json.dumps(body)))


def write(weights):
    lines = ["WEIGHTS = {"]
    for family, values in weights.items():
        fields = (f"        {name}={value:g}," for name, value in zip(Weights._fields, values, strict=True))
        lines += [f'    "{family}": Weights(', *fields, "    ),"]
    header = HEADER.replace("fit_tokens", "gemini_tokens")
    (PROVIDERS / "google" / "token_weights.py").write_text(header + "\n".join([*lines, "}\n"]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("traffic", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    requests = list(read_requests(arguments.traffic))
    # A request that is mostly thoughts says little of the weights.
    fitted = [
        one.sample for one in requests if one.is_text and not one.is_held_out and one.sample.tokens > one.real / 2
    ]
    # Vertex AI has the same tokenizer, and too little prose of its own to show it.
    fitted += [
        one._replace(family="vertex") for one in fitted if one.family != "vertex" and not Weights(*one.counts).tools
    ]
    weights = fit_families(fitted, {one.sample.family for one in requests})
    held_out = [one for one in requests if one.is_held_out]
    report("all", [one.error(weights) for one in held_out])
    report("text and functions", [one.error(weights) for one in held_out if one.is_text])
    report("files or built-in tools", [one.error(weights) for one in held_out if not one.is_text])
    for family in weights:
        report(f"  {family}", [one.error(weights) for one in held_out if one.sample.family == family])
    if arguments.write:
        write(weights)


if __name__ == "__main__":
    main()
