"""Whether a hand-off's C may be built and run. Its manifest cannot say: anyone can write one."""

import hashlib
import re
from collections.abc import Mapping

from sil.handoff.sources import CONSTANTS, code_files

# `code_digest` of the C that each earlier release exported.
RELEASED = {"c40555dfc9224bade24bc3b3da49d228821ed0d700addc96c9952d4ec8f4e708": "0.1.0"}

# What `literals.Source` writes: two includes, then `const` objects made of numbers, names and
# plain strings. With no bracket, `#` or `\` there is no function, attribute, macro or assembler.
_CONSTANTS = re.compile(
    rb"""/\*[^*\\?]*+\*/\n\#include\ <math\.h>\n\n\#include\ "(?:aerobrake|test/selftest)\.h"\n
    (?:\s*+(?:_Alignas\(64\)\ )?(?:static\ )?const\ \w++\ \w++(?:\[[\d *]*+\])?\ =
    (?:[\w\s{},.=&+-]++|"[\w ,-]*+")++;)++\s*+""",
    re.VERBOSE,
)


def code_digest(files: Mapping[str, bytes]) -> str:
    """Of the names and contents of all but the constants."""
    code = sorted((name, data) for name, data in files.items() if name not in CONSTANTS)
    listing = "".join(f"{hashlib.sha256(data).hexdigest()}  {name!a}\n" for name, data in code)
    return hashlib.sha256(listing.encode()).hexdigest()


def foreign_code(files: Mapping[str, bytes]) -> str | None:
    """What in a hand-off's c/ folder is not as `export` writes it, if anything is."""
    if code_digest(files) not in (code_digest(code_files()), *RELEASED):
        return "its sources or its Makefile are not those of this version or of an earlier release"
    for name in CONSTANTS:
        if not _CONSTANTS.fullmatch(files.get(name, b"")):
            return f"c/{name} is missing, or holds more than constants"
    return None
