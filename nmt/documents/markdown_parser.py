"""markdown-it, with the syntax of documentation sites, and with the places of its tokens.

Such a token has `meta["place"]`. A block's place counts in the file, an inline's in its paragraph.
"""

from collections.abc import Callable
from functools import cache

import regex
from markdown_it import MarkdownIt, rules_inline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from mdit_py_plugins.footnote import footnote_plugin
from mdit_py_plugins.front_matter import front_matter_plugin

MAX_DEPTH = 100  # markdown-it's limit, beyond which it drops text

# An expression in braces, with up to four levels of them
_BRACES = r"\{(?:[^{}]++|" * 4 + r"(?!)" + r")*+\}" * 4
_JSX = rf"""</?[A-Z][\w.]*+(?:[^<>{{}}"']++|"[^"]*+"|'[^']*+'|{_BRACES}){{0,200}}+>"""
# Lines that are no prose, but for a title, and which CommonMark would read as a paragraph.
_COPIED_LINES = regex.compile(
    rf"(?:{_JSX}|(?:\[![A-Za-z]++\]|:::|///).*+|{_BRACES}|\$\$(?:[^$]++|\$(?!\$))*+\$\$"
    r"|\A\+\+\+\n(?s:.)*?\n\+\+\+"
    r"""|(?:import (?:[^\n]* from )?["']|import \{|export (?:const|default|function|let) )"""
    r"(?:.++\n?)*)[ \t]*+(?<!\n)(?=\n|\Z)"
)
# MkDocs' admonitions and tabs, whose bodies are indented
_INDENTING_LINE = regex.compile(r"""(?:!!!|\?\?\?\+?) *+\w|===[!+]{0,2} ++["']""")
_BODY_INDENT = 4
_TITLE = regex.compile(
    r"""(?:!!!|\?\?\?\+?|===[!+]{0,2})[\w -]*+(?P<quote>["'])(?P<title>.*)(?P=quote) *+$"""
    r"|(?:!!!|\?\?\?\+?) *+[\w-]++ ++(?P<title>\p{Lu}.*)"
    r"|:::++ *+[\w-]++(?P<bracket>\[)(?P<title>.*)\]"
    r"|:::++ *+(?:[\w-]++|\{(?:admonition|card|dropdown|tab-item)\}) ++(?P<title>[^{=]++)(?!=)"
    r"|///++ *+[\w-]++ *+\|(?P<title>.*)"
    r"|\[![A-Za-z]++\][+-]? (?P<title>.*)"
)
_COPIED_INLINE = regex.compile(
    r"(?P<mark>\A\[[ xX]\](?= )|(?:\[\[[^\[\]\s]++\]\]|\{ ?(?:[#:.]|/\*)[^{}]*+\})\Z)"
    rf"|(?P<note>\[\^[^\[\]\s]++\])|(?P<tag>{_JSX})|\[\[[^\[\]]++\]\]|\$?{_BRACES}"
    r"|(?P<break>\n: ++)|(?<!\w):[a-z][a-z0-9_+-]{1,40}+:(?!\w)"
    r"|\$\$[^$]{1,500}+\$\$|\$(?=[^\s\d])[^$\n]{1,200}+(?<!\s)\$(?!\d)"
)

Rule = Callable[[StateInline, bool], bool]


class TooDeepError(Exception):
    """markdown-it would read the rest of the paragraph again for each further open bracket."""


@cache
def markdown_parser(is_mdx: bool) -> MarkdownIt:
    """`parse` gives the blocks, and `inline.parse` the tokens in one of them."""
    parser = MarkdownIt("js-default", {"html": True, "maxNesting": MAX_DEPTH})
    parser.use(front_matter_plugin).use(footnote_plugin, inline=False, move_to_end=False)
    parser.disable(["inline", "text_join", "footnote_ref", *["code"] * is_mdx])
    ends = ["paragraph", "reference", "blockquote"]
    parser.block.ruler.before("fence", "indented", _indented_body, {"alt": [*ends, "list"]})
    parser.block.ruler.before("html_block", "copied", _copied_lines, {"alt": ends})
    parser.inline.ruler.before("newline", "copied", _with_places(_copied_inline))
    rules = {"backticks": "backtick"}
    for name in ("newline", "escape", "backticks", "link", "image", "autolink", "html_inline"):
        parser.inline.ruler.at(name, _with_places(getattr(rules_inline, rules.get(name, name))))
    return parser


def _indented_body(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    if not _INDENTING_LINE.match(state.src, state.bMarks[line] + state.tShift[line]):
        return False
    if silent:
        return True
    indent = state.sCount[line] + _BODY_INDENT
    outside = (n for n in range(line + 1, end) if state.sCount[n] < indent and not state.isEmpty(n))
    body_end = next(outside, end)
    _push_title(state, line)
    outer = state.blkIndent, state.lineMax
    state.blkIndent = indent
    state.lineMax = body_end
    state.push("indented_open", "", 1)
    state.md.block.tokenize(state, line + 1, body_end)
    state.push("indented_close", "", -1)
    state.blkIndent, state.lineMax = outer
    state.line = body_end
    return True


def _copied_lines(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    match = _COPIED_LINES.match(state.src, state.bMarks[line] + state.tShift[line])
    if match and not silent:
        state.push("copied", "", 0).meta["place"] = match.span()
        _push_title(state, line)
        state.line = min(end, line + 1 + match[0].count("\n"))
    return bool(match)


def _push_title(state: StateBlock, line: int) -> None:
    match = _TITLE.match(state.src, state.bMarks[line] + state.tShift[line], state.eMarks[line])
    if match and (title := match["title"].strip()):
        start = state.src.index(title, match.start("title"))
        token = state.push("title", "", 0)
        token.content = title
        token.markup = match["bracket"] or ""
        token.meta["place"] = start, start + len(title)


def _copied_inline(state: StateInline, silent: bool) -> bool:
    if match := _COPIED_INLINE.match(state.src, state.pos, state.posMax):
        if not silent:
            kind = next((name for name in ("mark", "note", "break", "tag") if match[name]), "word")
            state.push("html_inline" if kind == "tag" else kind, "", 0).content = match[0]
        state.pos = match.end()
    return bool(match)


def _with_places(rule: Rule) -> Rule:
    """markdown-it tells no places inside a paragraph, so each rule notes where its token was."""

    def placed(state: StateInline, silent: bool) -> bool:
        if state.level >= MAX_DEPTH:
            raise TooDeepError
        start = state.pos
        count = len(state.tokens)
        is_pending = bool(state.pending)
        if not rule(state, silent):
            return False
        if not silent and (new := state.tokens[count:]):
            first = new[1] if is_pending and new[0].type == "text" and new[1:] else new[0]
            first.meta["place"] = start, state.pos
            if rule is rules_inline.link:
                label_end = state.md.helpers.parseLinkLabel(state, start, True)
                first.meta["place"] = start, start + 1
                new[-1].meta["place"] = label_end, state.pos
                new[-1].meta["label"] = state.src[start + 1 : label_end]
        return True

    return placed
