"""The examples of the pages on frameworks and coding agents."""

from tests import ROOT
from tests.support.docs import blocks

PAGE = "docs/frameworks.md"
FOLDER = ROOT / "docs" / "examples"
AGENTS_PAGE = "docs/tasks/coding-agents.md"


def write_examples(page, folder):
    """Write the page's files into the folder."""
    for line, language, name, body in blocks(page):
        assert name or language in ("sh", "console"), f"{page}:{line}: start the block with its file name"
        if name:
            file = folder / name
            assert not file.exists(), f"{page}:{line}: {name} is already on this page"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(body, encoding="utf-8")
