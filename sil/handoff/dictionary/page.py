"""The link protocol as a Markdown page, with the detail needed to implement an executive."""

from collections.abc import Iterator
from pathlib import Path

from flightsw import packets
from flightsw.ccsds import FEWEST_BYTES, Kind
from sil.handoff.dictionary.header import CRC, PRIMARY, TIME, TURN, all_fields
from sil.handoff.dictionary.meanings import meaning_of, unit_of

_PROTOCOL = Path(__file__).with_name("protocol.md")


def markdown() -> str:
    start = "\n".join(packets.listing().splitlines()[:4])
    protocol = _PROTOCOL.read_text("utf-8").rstrip()
    lines = [protocol.format(fewest=FEWEST_BYTES, crc=packets.TABLE_CRC, start=start)]
    lines += [
        f"| `{name}` | {bits} | {meaning} |" for name, bits, meaning in (*PRIMARY, TIME, *TURN, CRC)
    ]
    lines += ["", "The packet's own fields come between the step and the CRC."]
    for kind in packets.TABLE:
        way = "uplink" if kind.uplink else "downlink"
        size = f"{kind.size} bytes" + (" or more" if kind.tail else "")
        lines += ["", f"### `{kind.name}`", "", f"APID {kind.apid}, {way}, {size}. {kind.meaning}"]
        if all_fields(kind):
            lines += ["", *field_table(kind)]
    return "\n".join(lines) + "\n"


def field_table(kind: Kind, count: int | None = None) -> Iterator[str]:
    yield "| field | type | unit | meaning |\n| --- | --- | --- | --- |"
    for field in all_fields(kind)[:count]:
        labels = ", ".join(f"{value} `{label}`" for value, label in enumerate(field.labels))
        meaning = ": ".join(filter(None, (meaning_of(field, kind), labels)))
        yield f"| `{field.name}` | {packets.type_name(field)} | {unit_of(field.name)} | {meaning} |"
