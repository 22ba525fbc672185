import pytest

from nmt import UserError
from tests.documents.translating import finished, job_for, translated


def dog(line):
    return line.replace("Hund", "dog")


@pytest.mark.parametrize(
    "page",
    [
        "# @ ##\n\n@\n===\n\n## Ein @ {#Hund}\n\n## @?[[Hund]]\n",
        "---\ntitle: Hund\n---\n@\n\n```Hund\nHund\n```\n\n    Hund\n\n$$\nHund\n$$\n",
        "- [x] @\n  1. @\n\n\t> @\n\n> [!TIP]\n> @\n",
        "| @ | ein \\| @ |\n|---|---|\n| `Hund` | @ |\n",
        'Ein *@*, __@__, ~~@~~ und `Hund` [@](Hund "Hund") <http://Hund.de> ![@](Hund) $Hund$.\n',
        "Ein @[^Hund] und [@][Hund].\n\n[^Hund]: @\n[^b]: @\n\n[Hund]: http://x\n",
        "> Ein @  \n> zwei @\\\n> drei \\*@\\* &copy; 3 < 7\n",
        'Ein <b title="@">@</b> <kbd>Hund</kbd> {Hund} <Tier art={"Hund"} />.\n',
        "<details><summary>@</summary>\n\n@\n\n</details>\n\n> <p>\n> @</p>\n",
        'import Hund from "Hund"\n\n<Tier\n  art={["Hund"]}>\n@\n</Tier>\n\n:::Hund\n@\n:::\n',
        "{{ Hund }} @ {{ Hund }}\n\n@ :smile:\n: @\n\n> [!NOTE] Hund\n> @\n",
        '!!! Hund "Hund"\n    @\n',
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_only_prose_changes(page, end):
    page = page.replace("\n", end)
    assert translated("a.md", page.replace("@", "Hund"), dog) == page.replace("@", "dog")


def test_a_wrapped_paragraph_is_one_line():
    table = {"Ein Mann hat einen <x1>roten Hut</x1>.": "A <x1>red hat</x1> is on him."}
    result = translated("a.md", "> - Ein Mann hat\n>   einen **roten\nHut**.\n", table)
    assert result == "> - A **red hat** is on him.\n"


def test_a_link_that_its_text_names_keeps_its_target():
    result = translated("a.md", "Ein [Hund], [Jitsi].\n\n[Hund]: a\n[Jitsi]: b\n", dog)
    assert result.startswith("Ein [dog][Hund], [Jitsi].\n")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("1. dog", "1\\. dog"),
        ("- dog", "\\- dog"),
        ("# dog", "\\# dog"),
        ("*a* <b> `c`", "\\*a\\* \\<b> \\`c\\`"),
        ("```dog", "\\```dog"),
    ],
)
def test_a_translation_adds_no_markup(text, written):
    assert translated("a.md", "Hund\n", {"Hund": text}) == f"{written}\n"


def test_emphasis_that_would_not_be_read_as_such_keeps_the_source():
    job = job_for("a.md", "**Los!** Lauf.\n")
    assert finished(job, lambda _: "<x1>Go!</x1>Run.") == b"**Los!** Lauf.\n"
    assert job.counts["failed"] == job.counts["flagged"] == 1


def test_deep_nesting_is_refused():
    with pytest.raises(UserError, match="limit of 100 levels"):
        job_for("a.md", ">" * 200 + " Hund")
