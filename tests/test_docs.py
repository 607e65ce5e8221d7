import re
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["dash.md", "xd.md", "cells.md"])
def test_the_examples_run(page):
    (code,) = re.findall(r"```python\n(import nasx.*?)```", (CHECKOUT / "docs" / page).read_text("utf-8"), re.DOTALL)
    names = {}
    exec(code, names)
    assert names["supernet"](names["example"]).isfinite().all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8")):
        assert (page.parent / target).exists()
