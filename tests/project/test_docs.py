import re

from tests.support.sites import ROOT


def test_every_setting_is_described_with_its_default(settings):
    source = "".join(path.read_text() for path in (ROOT / "project").glob("*.py"))
    read = set(
        re.findall(
            r'(?:text|words|number|choice|flag|path|target|address|broker)\(\s*"([A-Z_]+)"', source
        )
    )
    page = (ROOT / "docs/settings.md").read_text()
    described = dict(re.findall(r"^\| `WAKEFUL_(\w+)` \|(.*?)\|", page, re.MULTILINE))
    assert described.keys() == read | {"HOME"}
    for name, default in described.items():
        if default.strip().isdigit():
            assert getattr(settings, f"WAKEFUL_{name}") == int(default), name


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "client/README.md"]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors_of(target), f"{page.name}: {path}#{anchor}"


def test_readme_leads_to_every_page():
    linked = re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text())
    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}
