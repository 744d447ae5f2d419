"""Constants of the published archive."""

from itertools import product
from typing import Literal

LabelSource = Literal["pspi", "facs"]
WindowRule = Literal["max", "sustained"]

MOVEMENTS = ("aa", "ae", "af", "ai")
LIMBS = ("aff", "unaff")
SUBJECT_COUNT = 25
LANDMARK_COUNT = 66
MAX_SCORES = {"pspi": 16, "vas": 10, "opr": 5}
PSPI_ACTION_UNITS = (4, 6, 7, 9, 10, 43)

# Frame counts, with a row per subject and occasion, and a column per movement and limb (affected, then unaffected).
_LENGTH_TABLE = """
ll042t1  683 187    - 155  350 128  168 143
ll042t2    -   -    -   -  320   -    -   -
jh043t1    -   -  103   -  161   -    -   -
jh043t2  163 119  167 100  124  84    -  99
jl047t1  245 154    -   -    - 139  465 197
jl047t2    -   -    - 180  228   -    -   -
aa048t2    - 111  174  48  162  96  231  72
bm049t1  495   -    -   -  345   -    -   -
bm049t2  330 315  427 233  352 255    -   -
dr052t1    -   -  374 165  211 168  468 135
dr052t2  226   -  235 159    -   -  468   -
fn059t2    -   -    -   -    - 405  368   -
ak064t1  397   -    - 308  337 142  263 165
mg066t1  405   -  375   -  450 157    -   -
mg066t2    - 172  262 195  458   -    -   -
bn080t1  382 240  352 203  382 247    - 232
ch092t1    -   -    -   -    -   -  465   -
ch092t2  197   -  225   -  240   -  375   -
tv095t1    -   -    -   -  300   -    -   -
tv095t2    -   -    - 217  292   -    -   -
bg096t1  330   -  285 217  285   -    -   -
bg096t2  232 225    - 225  307 255    -   -
gf097t1  518 255  225 300  247 180  345 240
gf097t2    - 203    - 157  187 165  150 188
mg101t1    -   -    -   -    -   -  615   -
mg101t2  347 225  300 261  270 138  438 225
jk103t1  233 150  277 195  225 165  510 225
jk103t2  217 105  232 210  210 135  300 203
nm106t1  338 210  233 173  352 120    - 217
nm106t2  240 142  210  98    - 150  165 150
hs107t1    -   -  225 225  285 263    -   -
hs107t2  412 338    - 143    -   -    - 150
th108t1  264 150  285   -  368 112  352 194
th108t2    - 165  262   -  277 127  195 157
ib109t1  247   -  315 218  255 188  322 202
ib109t2    -   -  158   -    -   -    -   -
jy115t1  412 173  292   -    -   -    -   -
jy115t2  225   -  225   -    -   -    -   -
kz120t1  382   -  292   -    - 210    -   -
kz120t2  135  75  180 157    - 135    -   -
vw121t1  180   -  203   -    -   -  135   -
jh123t1    -  68  359 195  180   -    -   -
jh123t2  186   -  195   -    -   -    -   -
dn124t1  233 127  360  90  255 210  420   -
"""
SEQUENCE_LENGTHS = {
    prefix + movement + limb: int(length)
    for prefix, *lengths in map(str.split, _LENGTH_TABLE.strip().splitlines())
    for (movement, limb), length in zip(product(MOVEMENTS, LIMBS), lengths, strict=True)
    if length != "-"
}
"""The number of frames, keyed by sequence name."""


def get_subject_id(name: str) -> str:
    """Return the subject ID of a sequence or frame name, such as 042-ll042 for ll042t1aaaff.

    The number comes first because initials are not unique.
    """
    return f"{name[2:5]}-{name[:5]}"
