import re

from tests.support.sites import ROOT


def test_every_setting_is_described_with_its_default(settings):
    source = "".join(path.read_text() for path in (ROOT / "project").glob("*.py"))
    read = set(
        re.findall(
            r'(?:text|words|number|choice|flag|target|address|broker)\(\s*"([A-Z_]+)"', source
        )
    )
    page = (ROOT / "docs/settings.md").read_text()
    described = dict(re.findall(r"^\| `WAKEFUL_(\w+)` \|(.*?)\|", page, re.MULTILINE))
    assert described.keys() == read | {"HOME"}
    for name, default in described.items():
        if default.strip().isdigit():
            assert getattr(settings, f"WAKEFUL_{name}") == int(default), name


def test_links_lead_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "client/README.md"]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
