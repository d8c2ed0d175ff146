"""Check that a hand-off's C is aerobrake's own. Its manifest cannot show that: it can be forged."""

import hashlib
import re
from collections.abc import Mapping

from sil.bench.target.sources import OPTIONS, code_files, options_header

# `code_digest` of the C that each earlier release exported.
RELEASED = {
    "c40555dfc9224bade24bc3b3da49d228821ed0d700addc96c9952d4ec8f4e708": "0.1.0",
    "060c4deca07a50699516f5825f5a91f2fd4f7f42ea15a7a4e00d39617453a277": "0.2.0",
}

_MADE_FOR_EACH = re.compile(r"model/\w+\.c|test/(vectors|campaigns)\.c")
# What `literals.Source` writes: two includes, then `const` objects made of numbers, names and
# plain strings. Banning `(`, `#` and `\` rules out functions, attributes and assembler.
_CONSTANTS = re.compile(
    rb"""/\*[^*\\?]*+\*/\n\#include\ <math\.h>\n\n\#include\ "(?:aerobrake|test/selftest)\.h"\n
    (?:\s*+(?:_Alignas\(64\)\ )?(?:static\ )?const\ \w++\ \w++(?:\[[\d *]*+\])?\ =
    (?:[\w\s{},.=&+-]++|\[0\]|"[\w ,-]*+")++;)++\s*+""",
    re.VERBOSE,
)


def code_digest(files: Mapping[str, bytes]) -> str:
    """Return a SHA-256 of the files' names and contents, except generated data and options.h."""
    names = sorted(name for name in files if not _MADE_FOR_EACH.fullmatch(name) and name != OPTIONS)
    listing = "".join(f"{hashlib.sha256(files[name]).hexdigest()}  {name!a}\n" for name in names)
    return hashlib.sha256(listing.encode()).hexdigest()


def foreign_code(files: Mapping[str, bytes]) -> str | None:
    """Return how a hand-off's c/ folder differs from what `export` writes, or None."""
    if code_digest(files) not in (code_digest(code_files()), *RELEASED):
        return "its sources or its Makefile are not those of this version or of an earlier release"
    for name in filter(_MADE_FOR_EACH.fullmatch, files):
        if not _CONSTANTS.fullmatch(files[name]):
            return f"c/{name} holds more than constants"
    usual = options_header(0, 0)
    if re.sub(rb"(?<=[HS] )\d+$", b"0", files.get(OPTIONS, usual), flags=re.MULTILINE) != usual:
        return f"c/{OPTIONS} holds more than sizes"
    return None
