import pytest
import yaml

from nmt import UserError
from tests.documents.translating import finished, job_for, translated


def dog(line):
    return line.replace("Hund", "dog")


@pytest.mark.parametrize(
    "page",
    [
        "# @ ##\n\n@\n===\n\n## Ein @ {#Hund}\n\n## @?[[Hund]]\n",
        "---\nslug: Hund\n---\n@\n\n```Hund\nHund\n```\n\n    Hund\n\n$$\nHund\n$$\n",
        "- [x] @\n  1. @\n\n\t> @\n\n> [!TIP]\n> @\n",
        "| @ | ein \\| @ |\n|---|---|\n| `Hund` | @ |\n",
        'Ein *@*, __@__, ~~@~~ und `Hund` [@](Hund "Hund") <http://Hund.de> ![@](Hund) $Hund$.\n',
        "Ein @[^Hund] und [@][Hund].\n\n[^Hund]: @\n[^b]: @\n\n[Hund]: http://x\n",
        "> Ein @  \n> zwei @\\\n> drei \\*@\\* &copy; 3 < 7\n",
        'Ein <b title="@">@</b> <kbd>Hund</kbd> {Hund} <Tier art={"Hund"} />.\n',
        "<details><summary>@</summary>\n\n@\n\n</details>\n\n> <p>\n> @</p>\n",
        'import Hund from "Hund"\n\n<Tier\n  art={["Hund"]}>\n@\n</Tier>\n\n:::Hund\n@\n:::\n',
        "{{ Hund }} @ {{ Hund }}\n\n@ :smile:\n: @\n\n> [!NOTE] @\n> @\n",
        '!!! Hund "@"\n    @\n\n\n    @\n@\n\n!!! Hund\n',
        '???+ note inline "Ein `Hund` @"\n\n    - @\n',
        '=== "@"\n\n    @\n\n    ```\n    Hund\n    ```\n\n===+ "@"\n    !!! tip "@"\n        @\n',
        "- @\n\n    === '@'\n\n        @\n\n            Hund\n",
        ":::Hund[@]{.Hund}\n@\n:::\n\n::: Hund @\n@\n:::\n\n::: a.Hund\n",
        "/// Hund | @\n@\n///\n",
        '::: {.Hund title="@"}\n:::\n\n:::image source="Hund":::\n\n:::{figure} Hund\n:::\n',
        '<Tab value="Hund" label="@">\n@ <Card title="@" icon="Hund" />\n</Tab>\n',
        "---\ntitle: @ # Hund\ntags: [Hund]\ndescription: '@'\nseo:\n  title: &Hund \"@\"\n---\n",
        '+++\ntitle = "@"\nslug = "Hund"\n[params]\n  description = "@" # Hund\n+++\n\n@\n',
        "## @ { #Hund }\n\n[@](#Hund)\n\nEin <ruby>@<rt>Hund</rt></ruby> rennt.\n",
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
        ("[a]: dog", "\\[a]: dog"),
        ("!!! dog", "\\!!! dog"),
        ("a \\* &amp; b", "a \\\\* \\&amp; b"),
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


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("# Ein Hund\n[a](#ein-hund)", "# Ein dog\n[a](#ein-dog)"),
        ("[Hund](#hund 'b')\n\nHund\n---", "[dog](#dog 'b')\n\ndog\n---"),
        ("# Hund\n# Hund\n[a](#hund-1)", "# dog\n# dog\n[a](#dog-1)"),
        ("# Hund\n# dog\n[a](#dog) [b](#Hund)", "# dog\n# dog\n[a](#dog-1) [b](#dog)"),
        ("# 1. *Hund* & `Hund`?\n[a](#1-hund--hund)", "# 1. *dog* & `Hund`?\n[a](#1-dog--hund)"),
        ("# Für Hund\n[a]\n\n[a]: #f%C3%BCr-hund", "# Für dog\n[a]\n\n[a]: #für-dog"),
        ('# Hund\nb <a href="#hund">c</a>', '# dog\nb <a href="#dog">c</a>'),
        ("<h2><a href=#hund>Hund</a></h2>", "<h2><a href=#dog>dog</a></h2>"),
        ("# Hund\n[a](a.md#hund) `[b](#hund)`", "# dog\n[a](#dog) `[b](#hund)`"),
        ("# Hund {#hund}\n[a](#hund)", "# dog {#hund}\n[a](#hund)"),
        ("# Hund\n[a](http://b/a.md#hund)", "# dog\n[a](http://b/a.md#hund)"),
        ("# Für Hund\n[a](#fur-hund)", '# <a id="für-dog"></a>Für dog\n[a](#für-dog)'),
    ],
)
def test_a_link_follows_its_heading(given, wanted):
    assert translated("a.md", given, dog) == wanted
    assert translated("a.md", given, str) == given


def test_a_link_to_another_file_s_heading_stays_with_a_warning(caplog):
    assert translated("a.md", "# Hund\n[a](b.md#hund)", dog) == "# dog\n[a](b.md#hund)"
    assert "links to headings in b.md" in caplog.text


@pytest.mark.parametrize("value", ["Hund", "'Hund'", '"Hund"', ">-\n  Hund\n", "|\n  Hund"])
@pytest.mark.parametrize("text", ["Dog: a # b", 'It\'s "a" \\ dog', "No", "[dog]", "1e3"])
def test_front_matter_stays_yaml(value, text):
    result = translated("a.md", f"---\ntitle: {value}\nsummary: null\n---\n", {"Hund": text})
    assert yaml.safe_load(result.split("---")[1]) == {"title": text, "summary": None}


def test_front_matter_that_is_not_yaml_stays_with_a_warning(caplog):
    assert translated("a.md", "---\ntitle: a: Hund\n---\nHund", dog).endswith("Hund\n---\ndog")
    assert "is not YAML" in caplog.text


def test_an_option_in_a_paragraph_submits_what_it_did():
    result = translated("a.md", "Hund <select><option>Hund</option></select>", dog)
    assert result == 'dog <select><option value="Hund">dog</option></select>'


def test_a_wrapper_turns_to_the_target_s_direction():
    assert translated("a.md", '<div dir="rtl">\n\nHund', dog) == '<div dir="ltr">\n\ndog'


@pytest.mark.parametrize("piece", ["[", "![", "[a ", "[`]`", "---\na: ["])
def test_brackets_that_never_close_are_refused(piece):
    with pytest.raises(UserError, match="limit of 100 levels"):
        job_for("a.md", piece + piece.removeprefix("---\na: ") * 50_000 + "\n---")


def test_signs_in_the_texts_of_two_images_do_not_pair_up():
    page = translated("a.md", b"![Hund](a.png) ![Hund](b.png)", lambda _: "dog `")
    assert page == "![dog \\`](a.png) ![dog \\`](b.png)"
