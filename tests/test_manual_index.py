"""The manual's index of functions is complete, and its links lead somewhere."""

import re

from harness import ROOT

POSTGRES = "SELECT proname::text FROM pg_proc"
SQLITE = "SELECT name FROM pragma_function_list UNION SELECT name FROM pragma_module_list"


def test_the_index_names_every_function_and_no_other(db):
    index = (ROOT / "docs/functions.md").read_text()
    listed = set(re.findall(r"`(wr_\w+)\(", index))
    aggregates = re.findall(r"`wr_(\w+)\(", index.split("\n## ")[1])
    forms = {form.format(name) for name in aggregates for form in ("wr_{}_state", "wr_cycle_{}")}
    names = db.column(POSTGRES if db.is_postgres else SQLITE)
    assert {name for name in names if name.startswith("wr_")} == listed | forms


def test_links_lead_to_a_page_and_heading():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
