"""Fit the token weights of each model family to real traffic, and say how well they do on traffic not seen.

    python -m benchmarks.fit_tokens TRAFFIC_FOLDER [--write]

It needs numpy. The folder holds a `*.jsonl.gz` file for each source. A line is one exchange, with the `file` that it
was recorded in, its `api` or its `path`, its `request` as JSON, its `status`, and its `response` as text, or in base64
if it has an `encoding`. `--write` replaces the `token_weights.py` of each provider in the traffic, but for
Google's, which `gemini_tokens` writes.
"""

import argparse
import base64
import gzip
import json
import re
import zlib
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from _looptape_server.model.estimator import Weights
from _looptape_server.model.http import HttpRequest
from _looptape_server.providers.interface import NO_CONTEXT
from _looptape_server.providers.registry import APIS, find_route
from _looptape_server.usage.tokens import count_request
from _looptape_server.wire.json_values import objects

PROVIDERS = Path(__file__).parent.parent / "mock_server" / "_looptape_server" / "providers"
NEAR = 0.15
FOLDS = 5
PRIOR = np.array(Weights(), dtype=float)
SPREAD = np.array(Weights(0.005, 0.1, 0.03, 0.1, 0.1, 0.1, 5, 2, 20, 20, 300, 100, 10, 0.3, 100, 0.3))
"""How far each weight is expected to lie from its default. Where traffic is thin, this holds it near."""
TOKENIZER_SPREAD = 0.3 * PRIOR * (np.arange(len(PRIOR)) < Weights._fields.index("request"))
"""Another tokenizer moves all the weights of text together."""
PULL = np.linalg.inv(np.linalg.cholesky(np.diag(SPREAD**2) + np.outer(TOKENIZER_SPREAD, TOKENIZER_SPREAD)))
NOISE = 0.1
OPAQUE = re.compile(
    r'"(base64|image_url|input_image|input_file|file_id|input_audio|previous_response_id|conversation|mcp_servers|'
    r"encrypted_content|container|item_reference|document|image|prompt|signature|context_management|defer_loading|"
    r"inline_?[dD]ata|file_?[dD]ata|thought_?[sS]ignature|cachedContent|googleSearch|urlContext|fileSearch|"
    r'codeExecution|systemTool|video)"'
)
"""Marks a request whose tokens do not follow from its text."""
HEADER = '''"""The token weights of each model family. `python -m benchmarks.fit_tokens` writes this file."""

from _looptape_server.model.estimator import Weights

'''


class Sample(NamedTuple):
    source: str
    file: str
    provider: str
    family: str
    counts: tuple
    tokens: int


def is_plain(request):
    tools = objects(request.get("tools"))
    own_tools = all(tool.get("type") in (None, "function", "custom") for tool in tools)
    return own_tools and not OPAQUE.search(json.dumps(request))


def api_and_body(exchange):
    if exchange["api"] in APIS:
        return APIS[exchange["api"]], exchange["request"]
    route = find_route(HttpRequest("POST", unquote(exchange["path"].partition("?")[0]), {}))
    return route.api, exchange["request"] | route.url_fields


def real_tokens(api, exchange):
    response = exchange["response"]
    if exchange.get("encoding"):
        reader = api.codec.reader()
        reader.feed(base64.b64decode(response))
        whole = api.fold(reader.events)
    elif response.lstrip().startswith("{"):
        whole = json.loads(response)
    else:
        data = re.findall(r"^data: *(\{.*)$", response, re.MULTILINE)
        whole = api.fold([json.loads(event) for event in data])
    return api.read_usage(whole or {}).total_input_tokens


def read_samples(folder):
    for path in sorted(folder.glob("*.jsonl.gz")):
        with gzip.open(path) as lines:
            for exchange in map(json.loads, lines):
                api, body = api_and_body(exchange)
                if exchange["status"] != 200 or not is_plain(exchange["request"]):
                    continue
                if tokens := real_tokens(api, exchange):
                    conversation = api.read(body, NO_CONTEXT)
                    family = conversation.estimator.family
                    counts, _ = count_request(conversation)
                    yield Sample(path.name, exchange["file"], api.provider.name, family, counts, tokens)


def fit(samples):
    """Return the weights, none negative, with the least relative error."""
    if not samples:
        return PRIOR
    shares = np.array([np.array(sample.counts) / sample.tokens for sample in samples])
    free = np.ones(len(PRIOR), dtype=bool)
    while (weights := fit_some(shares, free)).min() < 0:
        free[weights.argmin()] = False
    return weights.round(3)


def fit_some(shares, free):
    """Fit the weights that are `free`, and leave the rest at 0. Outliers count for less in each round."""
    weights = PRIOR * free
    for _ in range(30):
        trust = 1 / np.hypot(1, (shares @ weights - 1) / NOISE)
        rows = np.vstack([shares * trust[:, None] / NOISE, PULL])
        wanted = np.concatenate([trust / NOISE, PULL @ PRIOR])
        weights[free] = np.linalg.lstsq(rows[:, free], wanted, rcond=None)[0]
    return weights


def fit_families(samples, families):
    return {family: fit([sample for sample in samples if sample.family == family]) for family in sorted(families)}


def errors(seen, tested):
    weights = fit_families(seen, {sample.family for sample in tested})
    return [abs(weights[sample.family] @ sample.counts / sample.tokens - 1) for sample in tested]


def held_out_errors(samples, group_of):
    """Test each group of samples on a fit to all the others."""
    found = []
    for group in set(map(group_of, samples)):
        others = [sample for sample in samples if group_of(sample) != group]
        found += errors(others, [sample for sample in samples if group_of(sample) == group])
    return found


def report(title, found):
    near = np.mean(np.array(found) <= NEAR)
    print(f"{title}: {near:.1%} of {len(found)} within {NEAR:.0%}, median error {np.median(found):.1%}")


def write(provider, samples):
    lines = ["WEIGHTS = {"]
    for family, weights in fit_families(samples, {sample.family for sample in samples}).items():
        lines.append(f'    "{family}": Weights(')
        lines += [f"        {name}={weight:g}," for name, weight in zip(Weights._fields, weights, strict=True)]
        lines.append("    ),")
    (PROVIDERS / provider / "token_weights.py").write_text(HEADER + "\n".join([*lines, "}\n"]))


def fold_of(sample):
    return zlib.crc32(sample.file.encode()) % FOLDS


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    samples = list(read_samples(arguments.folder))
    if not samples:
        parser.error(f"there is no usable traffic in {arguments.folder}")
    report("seen", errors(samples, samples))
    report("files not seen", held_out_errors(samples, fold_of))
    report("source not seen", held_out_errors(samples, lambda sample: sample.source))
    for family in sorted({sample.family for sample in samples}):
        own = [sample for sample in samples if sample.family == family]
        report(f"  {family}, files not seen", held_out_errors(own, fold_of))
    if arguments.write:
        for provider in {sample.provider for sample in samples} - {"google"}:
            write(provider, [sample for sample in samples if sample.provider == provider])


if __name__ == "__main__":
    main()
