"""Agents' Markdown as a tree of harmless elements, from which a page makes nodes. Nothing in it loads anything."""

import json
import re
from functools import cache
from typing import TypedDict

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

# A text, or a tag followed by its children. A link's address, a list's start or a cell's side follows the tag's name.
Piece = str | list["Piece"]

_LONGEST, _DEEPEST = 200_000, 18
_OPEN_BLOCKS = 2  # a block that has only just begun may yet turn out to belong to the one before it
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|$)")
_JSON_START = re.compile(r'(?:\[\s*)?\{\s*"|\[\s*"')
_SAFE_LINK = re.compile(r"https?://|mailto:", re.I)
_ADDRESS = re.compile(r"://|www\.", re.I)


class Rendered(TypedDict):
    """No more text can change `settled`. `rest` is the source of `open`, or null if all that follows is plain text."""

    settled: list[Piece]
    open: list[Piece]
    rest: str | None


def markdown_tree(text: str) -> list[Piece]:
    rendered = render_growing(text)
    return rendered["settled"] + rendered["open"]


def render_growing(text: str) -> Rendered:
    """For a reply that streams in: the next call needs only `rest` and what has come since."""
    plain: Rendered = {"settled": [["div", text]], "open": [], "rest": None}
    if len(text) > _LONGEST:
        return plain
    tokens = _parser().parse(text)
    # The parser drops what lies too deep in lists and quotes, and sets emphasis no limit.
    if _depth(tokens) > _DEEPEST:
        return plain
    blocks = SyntaxTreeNode(tokens).children
    settled, last = blocks[:-_OPEN_BLOCKS], blocks[-_OPEN_BLOCKS:]
    line = last[0].map[0] if settled and last[0].map else 0
    return {"settled": _pieces(settled), "open": _pieces(last), "rest": "".join(_LINE.findall(text)[line:])}


def _depth(tokens: list[Token]) -> int:
    return max((token.level + 1 + _depth(token.children or []) for token in tokens), default=0)


@cache
def _parser() -> MarkdownIt:
    # A reference's definition would not be shown, and could change blocks that have long been settled.
    parser = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"])
    parser.disable(["entity", "reference"])
    parser.block.ruler.before("fence", "json", _json_block, {"alt": ["paragraph"]})
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
    parser.inline.ruler.before("backticks", "json", _json_in_line)
    return parser


def _json_block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A verdict is often bare JSON, whose backslashes, stars and indentation are no Markdown."""
    start = state.bMarks[first] + state.tShift[first]
    if not _JSON_START.match(state.src, start):
        return False
    if not silent:
        stop, state.line = _json_end(state.src, start) or len(state.src), first + 1
        while (
            state.line < end
            and state.bMarks[state.line] < stop
            and state.sCount[state.line] >= state.blkIndent
            and not state.isEmpty(state.line)
        ):
            state.line += 1
        _push_as_written(state, first)
    return True


def _whole_table(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """A table drops the cells that its head lacks, and a bar as in `str | None` makes such cells."""
    before = len(state.tokens)
    if (is_table := table(state, first, end, silent)) and not silent:
        rows = state.getLines(first, state.line, state.blkIndent, False).split("\n")
        widths = [len(escapedSplit(row.strip().removeprefix("|").removesuffix("|"))) for row in rows]
        if max(widths) > widths[0]:
            del state.tokens[before:]
            _push_as_written(state, first)
    return is_table


def _push_as_written(state: StateBlock, first: int) -> None:
    token = state.push("code_block", "code", 0)
    token.content, token.map = state.getLines(first, state.line, state.blkIndent, True), [first, state.line]


def _json_in_line(state: StateInline, silent: bool) -> bool:
    end = _JSON_START.match(state.src, state.pos) and _json_end(state.src, state.pos)
    if not end or end > state.posMax or state.src.startswith("(", end):
        return False
    if not silent:
        state.push("code_inline", "code", 0).content = state.src[state.pos : end]
    state.pos = end
    return True


def _json_end(text: str, start: int) -> int | None:
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        return None


def _pieces(nodes: list[SyntaxTreeNode]) -> list[Piece]:
    pieces: list[Piece] = []
    for node in nodes:
        inner = _pieces(node.children)
        match node.type:
            case "text":
                pieces += [node.content] if node.content else []
            case "softbreak" | "hardbreak":
                pieces.append(["br"])  # agents mean their line breaks
            case "strong" if node.markup == "__":
                pieces += ["__", *inner, "__"]  # from an agent, it is __init__.py
            case "code_inline":
                pieces.append(["code", node.content])
            case "fence" | "code_block":
                pieces.append(["pre", node.content.removesuffix("\n")])
            case "link":
                pieces += _link(str(node.attrs["href"]), inner)
            case "image":
                pieces += ["[image: ", *inner, f" ({node.attrs['src']})]"]
            case "inline":
                pieces += inner
            case _:
                detail = node.attrs.get("start", str(node.attrs.get("style", "")).removeprefix("text-align:"))
                pieces += inner if node.hidden else [[f"{node.tag} {detail}".rstrip(), *inner]]
    return pieces


def _link(address: str, words: list[Piece]) -> list[Piece]:
    shown = _parser().normalizeLinkText(address)
    if _SAFE_LINK.match(address):
        names_another = _ADDRESS.search(str(words)) and words != [shown]
        return [[f"a {address}", *words], *[f" ({shown})"] * bool(names_another)]
    return words if words == [shown] else [*words, f" ({shown})"]
