"""The manual's transcripts are what a server answers, and its links lead somewhere."""

import re

import pytest

from docs.transcripts import read_steps, replay
from support.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each([page for page in PAGES if read_steps(page.read_text())])
def test_the_transcripts_run(new_server, page):
    replay(read_steps(page.read_text()), new_server())


@pytest.mark.parametrize("transcript", [
    '> ECHO 12\n"1"', '> ECHO a\n"a"\n"a"', "> ECHO a\n(integer) …", "> PING",
    '> ECHO a\n"<word>"\n> ECHO b\n"<word>"',
])
def test_a_wrong_transcript_fails(server, transcript):
    with pytest.raises(AssertionError, match="^line"):
        replay(read_steps(f"```\n{transcript}\n```\n"), server)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each(PAGES)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+://)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
