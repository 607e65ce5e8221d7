import re
from pathlib import Path

import numpy as np
import pytest

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


EXAMPLES = {
    page.name: code
    for page in PAGES
    for code in re.findall(r"```python\n(import nasx.*?)```", page.read_text("utf-8"), re.DOTALL)
}


@pytest.mark.parametrize("page", EXAMPLES)
def test_the_examples_run(page):
    exec(EXAMPLES[page], names := {})
    result = names["scores"] if "scores" in names else names["supernet"](names["example"]).detach()
    assert np.isfinite(np.asarray(result)).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
