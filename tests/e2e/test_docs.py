"""What the manual and the comments point to is there: pages, headings and source files."""

import re

from conftest import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("tests/*/README.md")])
SOURCES = sorted(path for path in (ROOT / "src").rglob("*") if path.suffix in (".c", ".h", ".def"))
FILES = [f"/{path.relative_to(ROOT)}" for top in ("src", "tests", "include") for path in (ROOT / top).rglob("*")]
FOLDERS = "|".join({path.parent.name for path in SOURCES})


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def missing(names):
    return [name for name in names if not any(path.endswith(f"/{name}") for path in FILES)]


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_pages_for_contributors_name_real_files():
    for name in "CONTRIBUTING.md", "docs/architecture.md", "docs/glossary.md":
        assert missing(re.findall(r"`([a-z_0-9/]+\.[ch])`", prose(ROOT / name))) == [], name


def test_comments_name_real_files():
    comments = "\n".join(comment for path in SOURCES for comment in re.findall(r"//.*", path.read_text("utf-8")))
    assert missing(re.findall(rf"\b(?:{FOLDERS})/[a-z_0-9/]+\.[ch]\b", comments)) == []
