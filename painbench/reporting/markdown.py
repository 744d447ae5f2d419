"""Markdown elements. Arguments are Markdown unless stated otherwise: pass user text through `escape_markdown` first."""

import re
from collections.abc import Iterable, Sequence

from painbench._utils.escaping import escape_markdown, remove_control_characters

__all__ = [
    "escape_markdown",
    "join_blocks",
    "render_bullets",
    "render_caveat",
    "render_code_block",
    "render_quote",
    "render_table",
]

_MIN_FENCE_LENGTH = 3


def render_table(
    header: Sequence[str], rows: Iterable[Sequence[str]], *, left_aligned: Iterable[int] | None = None
) -> str:
    """Left-align the columns whose indices are in `left_aligned` (default: all), and right-align the others."""
    from tabulate import tabulate

    column_indices = range(len(header))
    left_indices = set(column_indices if left_aligned is None else left_aligned)
    alignments = ["left" if index in left_indices else "right" for index in column_indices]
    return tabulate(list(rows), header, tablefmt="pipe", colalign=alignments, disable_numparse=True)


def render_bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def render_quote(paragraphs: Iterable[str]) -> str:
    return "\n>\n".join(f"> {paragraph}" for paragraph in paragraphs if paragraph)


def render_caveat(plain_text: str) -> str:
    return f"**Caveat:** {escape_markdown(plain_text)}"


def render_code_block(plain_lines: Iterable[str]) -> str:
    code = "\n".join(map(remove_control_characters, plain_lines))
    if not code:
        return ""
    max_backtick_count = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(_MIN_FENCE_LENGTH, max_backtick_count + 1)
    return f"{fence}sh\n{code}\n{fence}"


def join_blocks(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block) + "\n"
