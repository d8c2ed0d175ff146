"""The packet table as an XTCE 1.2 dictionary, and as the tables of a page."""

import struct
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flightsw import packets
from flightsw.binding import EVENTS
from flightsw.ccsds import MAX_BYTES, PRIMARY_BYTES, Field, Kind

NAMESPACE = "http://www.omg.org/spec/XTCE/20180204"

# Name, bits and meaning, in the order of `ccsds.HEADER`.
HEADER = (
    ("VERSION", 3, "0"),
    ("TYPE", 1, "1 to the spacecraft, 0 from it"),
    ("SEC_HDR_FLG", 1, "1"),
    ("PKT_APID", 11, "the kind of packet"),
    ("SEQ_FLGS", 2, "3: unsegmented"),
    ("SRC_SEQ_CTR", 14, "counts each kind, and wraps; a repeat keeps its count"),
    ("PKT_LEN", 16, "bytes after the first six, less one"),
    ("SESSION", 32, "chosen by the ground; an answer has its request's"),
    ("STEP", 64, "rises with each new request; an answer has its request's"),
)
CRC = ("CRC", 16, "CRC-16-CCITT of all before it, starting from 0xFFFF")

# Longest first, as one suffix may end another.
UNITS = {
    "_w_cm2": "W/cm^2",
    "_bytes": "B",
    "_mps2": "m/s^2",
    "_mps": "m/s",
    "_deg": "deg",
    "_km": "km",
    "_kg": "kg",
    "_us": "us",
    "_s": "s",
}
_MEANINGS = {"events": "bits from 0: " + ", ".join(EVENTS)}


def xtce() -> str:
    """Both directions are telemetry containers here, so that a recording decodes whole."""
    system = Element("SpaceSystem", name="aerobrake", xmlns=NAMESPACE)
    version = f"{packets.TABLE_CRC:08x}"
    SubElement(system, "Header", version=version, validationStatus="Validated")
    data = SubElement(system, "TelemetryMetaData")
    types, parameters, containers = (
        SubElement(data, tag) for tag in ("ParameterTypeSet", "ParameterSet", "ContainerSet")
    )

    def declare(kind: Element, meaning: str) -> None:
        name = kind.attrib["name"]
        kind.set("name", f"{name}_type")
        types.append(kind)
        described = {"shortDescription": meaning} if meaning else {}
        SubElement(parameters, "Parameter", described, name=name, parameterTypeRef=f"{name}_type")

    for name, bits, meaning in (*HEADER, CRC):
        declare(_integer(name, bits, signed=False), meaning)
    containers.append(_container("CCSDSPacket", [name for name, *_ in HEADER], abstract="true"))
    for kind in packets.TABLE:
        names = [f"{kind.name}_{field.name}" for field in _all_fields(kind)]
        for name, field in zip(names, _all_fields(kind), strict=True):
            declare(_parameter_type(name, field, kind), _meaning(field))
        container = _container(kind.name, [*names, "CRC"], shortDescription=kind.meaning)
        base = SubElement(container, "BaseContainer", containerRef="CCSDSPacket")
        criteria = SubElement(base, "RestrictionCriteria")
        SubElement(criteria, "Comparison", parameterRef="PKT_APID", value=str(kind.apid))
        containers.append(container)
    indent(system)
    return tostring(system, "utf-8", xml_declaration=True).decode() + "\n"  # type: ignore[no-any-return]


def markdown() -> str:
    lines = ["| header field | bits | meaning |", "| --- | --- | --- |"]
    lines += [f"| `{name}` | {bits} | {meaning} |" for name, bits, meaning in (*HEADER, CRC)]
    for kind in packets.TABLE:
        way = "up" if kind.uplink else "down"
        size = f"{kind.size} bytes" + (" or more" if kind.tail else "")
        lines += ["", f"### `{kind.name}`", "", f"APID {kind.apid}, {way}, {size}. {kind.meaning}"]
        lines += ["", "| field | type | meaning |", "| --- | --- | --- |"]
        for field in _all_fields(kind):
            labels = ", ".join(f"{value} `{label}`" for value, label in enumerate(field.labels))
            meaning = ": ".join(part for part in (_meaning(field), labels) if part)
            lines.append(f"| `{field.name}` | {_type_name(field)} | {meaning or _unit(field)} |")
    return "\n".join(lines) + "\n"


def _all_fields(kind: Kind) -> tuple[Field, ...]:
    return (*kind.fields, kind.tail) if kind.tail else kind.fields


def _meaning(field: Field) -> str:
    return field.meaning or _MEANINGS.get(field.name, "")


def _unit(field: Field) -> str:
    return next((unit for suffix, unit in UNITS.items() if field.name.endswith(suffix)), "")


def _bits(field: Field) -> int:
    return 8 * struct.calcsize(f">{field.code}")


def _type_name(field: Field) -> str:
    if field.code in ("text", "bytes"):
        return f"{field.code}, to the CRC"
    if field.code.endswith("s"):
        return f"{_bits(field) // 8} bytes"
    family = "float" if field.code in "fd" else "int" if field.code.islower() else "uint"
    return f"{family}{_bits(field)}"


def _container(name: str, parameters: list[str], **attributes: str) -> Element:
    container = Element("SequenceContainer", attributes, name=name)
    entries = SubElement(container, "EntryList")
    for parameter in parameters:
        SubElement(entries, "ParameterRefEntry", parameterRef=parameter)
    return container


def _typed(family: str, name: str, unit: str = "", **attributes: str) -> Element:
    kind = Element(f"{family}ParameterType", attributes, name=name)
    if unit:
        SubElement(SubElement(kind, "UnitSet"), "Unit").text = unit
    return kind


def _integer(name: str, bits: int, signed: bool, unit: str = "") -> Element:
    kind = _typed("Integer", name, unit, signed=str(signed).lower(), sizeInBits=str(bits))
    encoding = "twosComplement" if signed else "unsigned"
    SubElement(kind, "IntegerDataEncoding", sizeInBits=str(bits), encoding=encoding)
    return kind


def _parameter_type(name: str, field: Field, packet: Kind) -> Element:
    if field is packet.tail:
        return _tail_type(name, field, packet)
    bits = _bits(field)
    if field.code.endswith("s"):
        kind = _typed("Binary", name)
        size = SubElement(SubElement(kind, "BinaryDataEncoding"), "SizeInBits")
        SubElement(size, "FixedValue").text = str(bits)
    elif field.code in "fd":
        kind = _typed("Float", name, _unit(field), sizeInBits=str(bits))
        SubElement(kind, "FloatDataEncoding", sizeInBits=str(bits), encoding="IEEE754_1985")
    elif field.labels:
        kind = _typed("Enumerated", name)
        SubElement(kind, "IntegerDataEncoding", sizeInBits=str(bits), encoding="unsigned")
        labels = SubElement(kind, "EnumerationList")
        for value, label in enumerate(field.labels):
            SubElement(labels, "Enumeration", value=str(value), label=label)
    else:
        kind = _integer(name, bits, field.code.islower(), _unit(field))
    return kind


def _tail_type(name: str, field: Field, packet: Kind) -> Element:
    """Its size is what the header's length leaves after the fixed fields."""
    if field.code == "text":
        kind = _typed("String", name)
        encoding = SubElement(kind, "StringDataEncoding", encoding="UTF-8")
        size = SubElement(encoding, "Variable", maxSizeInBits=str(8 * MAX_BYTES))
    else:
        kind = _typed("Binary", name)
        size = SubElement(SubElement(kind, "BinaryDataEncoding"), "SizeInBits")
    value = SubElement(size, "DynamicValue")
    SubElement(value, "ParameterInstanceRef", parameterRef="PKT_LEN")
    intercept = 8 * (PRIMARY_BYTES + 1 - packet.size)
    SubElement(value, "LinearAdjustment", slope="8", intercept=str(intercept))
    return kind
