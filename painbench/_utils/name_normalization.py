"""Normalizes names, so that equivalent spellings compare equal."""

import re
import unicodedata

_REDUNDANT_ZEROS = re.compile(r"(?<![\d.,])0+(?=\d)|(?<=\d)[.,]0+$")
_SEPARATORS_NOT_BETWEEN_DIGITS = re.compile(r"(?<![\d _.'-])[ _.'-]+|[ _.'-]+(?![\d _.'-])")


def normalize_name(name: str) -> str:
    """Normalize case and whitespace."""
    folded_name = unicodedata.normalize("NFKC", name).casefold()
    return " ".join(folded_name.split())


def normalize_id(name: str) -> str:
    """Normalize case, whitespace and redundant zeros: `S01` equals `s1`, and `7` equals `7.0`."""
    return _REDUNDANT_ZEROS.sub("", normalize_name(name))


def normalize_id_loosely(name: str) -> str:
    """Also remove separators and invisible characters: `S 01` equals `S-01`, but `1-11` differs from `11-1`."""
    visible_name = "".join(character for character in normalize_name(name) if unicodedata.category(character) != "Cf")
    return normalize_id(_SEPARATORS_NOT_BETWEEN_DIGITS.sub("", visible_name))
