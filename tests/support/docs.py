"""Read the pages of the manual, and the blocks of code in them."""

import re
import textwrap

from tests import ROOT

PAGES = ["README.md", "CHANGELOG.md", *sorted(page.relative_to(ROOT).as_posix() for page in ROOT.glob("docs/**/*.md"))]
WITH_FRAMEWORKS = ["docs/tasks/coding-agents.md", "docs/frameworks.md"]
WALKED = [page for page in PAGES if page.startswith(("docs/tutorial", "docs/tasks/")) and page not in WITH_FRAMEWORKS]
"""The pages that `make test-frameworks` follows step by step."""
FENCE = re.compile(r"^( *)(`{3,})(\w*)[^\n]*\n(.*?)^\1\2 *$", re.M | re.S)
FILE_NAME = re.compile(r"(?:#|//) ((?:[\w.-]+/)*[\w.-]+\.\w+)\n")


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    """The line, language, file name and text of each fenced block."""
    text = read(page)
    for found in FENCE.finditer(text):
        body = textwrap.dedent(found[4])
        named = FILE_NAME.match(body)
        yield text.count("\n", 0, found.start()) + 1, found[3], named and named[1], body
