"""The docs are tests: their files run, their cassettes load and their links lead somewhere."""

import re
from pathlib import Path
from urllib.parse import unquote

# pytester forgets the modules that a run imports, and these are too slow to import for every page.
import anthropic  # noqa: F401
import openai  # noqa: F401
import pytest

from _looptape_server.cassette.document import parse_document
from _looptape_server.cassette.load import from_document
from tests import ROOT
from tests.support.docs import FENCE, PAGES, WALKED, WITH_FRAMEWORKS, blocks, read

LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]*))?\)")

pytestmark = pytest.mark.parametrize("page", PAGES)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", read(page)), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_files_run(page, pytester):
    if page in (*WITH_FRAMEWORKS, *WALKED):
        pytest.skip("`make test-frameworks` runs it")
    files = {}
    for line, language, name, body in blocks(page):
        assert name or language not in ("python", "py"), f"{page}:{line}: start the block with `# file_name.py`"
        if name:
            assert name not in files, f"{page}:{line}: {name} is already on this page"
            files[name] = body
    for name, body in files.items():
        (pytester.path / name).parent.mkdir(parents=True, exist_ok=True)
        (pytester.path / name).write_text(body, encoding="utf-8")
        if name.endswith(".py"):
            compile(body, name, "exec")
    if any(Path(name).match("test_*.py") for name in files):
        pytester.syspathinsert()
        result = pytester.runpytest_inprocess()
        assert result.ret == pytest.ExitCode.OK
        assert not result.parseoutcomes().keys() & {"skipped", "xfailed"}


def test_cassettes_load(page):
    for line, language, name, body in blocks(page):
        if language in ("yaml", "yml") and (not name or "cassettes/" in name):
            from_document(parse_document(("\n" * line + body).encode(), page))


def test_links_resolve(page):
    for path, anchor in LINK.findall(re.sub(r"`[^`\n]*`", "", FENCE.sub("", read(page)))):
        target = (ROOT / page).parent / unquote(path) if path else ROOT / page
        assert target.exists(), f"{page} links to {path}, which does not exist"
        if anchor and target.suffix == ".md":
            assert anchor in anchors(target), f"{page} links to {path}#{anchor}, which is no heading"
