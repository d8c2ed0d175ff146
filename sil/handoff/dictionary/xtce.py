"""The packet table as an XTCE 1.2 dictionary."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from flightsw import packets
from flightsw.ccsds import MAX_BYTES, PRIMARY_BYTES, TICKS_A_SECOND, Field, Kind
from sil.handoff.dictionary.header import CRC, PRIMARY, TIME, TURN, Bits, all_fields
from sil.handoff.dictionary.meanings import COMMANDS, meaning_of, unit_of

NAMESPACE = "http://www.omg.org/spec/XTCE/20180204"


def xtce() -> str:
    system = Element("SpaceSystem", name="aerobrake", xmlns=NAMESPACE)
    SubElement(system, "Header", version=f"{packets.TABLE_CRC:08x}", validationStatus="Validated")
    system.extend([_telemetry(), _commands()])
    indent(system)
    return tostring(system, "utf-8", xml_declaration=True).decode() + "\n"  # type: ignore[no-any-return]


def _telemetry() -> Element:
    """Describe every packet as telemetry, even uplink ones, so a two-way log can be decoded."""
    data = Element("TelemetryMetaData")
    types, parameters, containers = (
        SubElement(data, tag) for tag in ("ParameterTypeSet", "ParameterSet", "ContainerSet")
    )

    def declare(name: str, kind: Element, meaning: str) -> None:
        kind.set("name", f"{name}_type")
        types.append(kind)
        SubElement(
            parameters, "Parameter", _described(meaning), name=name, parameterTypeRef=f"{name}_type"
        )

    for name, bits, meaning in (*PRIMARY, *TURN, CRC):
        declare(name, _integer("Parameter", bits, signed=False), meaning)
    declare(TIME.name, _time(), TIME.meaning)
    containers.append(_container("CCSDSPacket", [each.name for each in PRIMARY], abstract="true"))
    for kind in packets.TABLE:
        names = [f"{kind.name}_{field.name}" for field in all_fields(kind)]
        for name, field in zip(names, all_fields(kind), strict=True):
            declare(name, _type_of("Parameter", field, kind), meaning_of(field, kind))
        secondary = [each.name for each in (TURN if kind.uplink else (TIME, *TURN))]
        container = _container(
            kind.name, [*secondary, *names, CRC.name], shortDescription=kind.meaning
        )
        criteria = SubElement(
            SubElement(container, "BaseContainer", containerRef="CCSDSPacket"),
            "RestrictionCriteria",
        )
        SubElement(criteria, "Comparison", parameterRef="PKT_APID", value=str(kind.apid))
        containers.append(container)
    return data


def _commands() -> Element:
    data = Element("CommandMetaData")
    types, commands = (SubElement(data, tag) for tag in ("ArgumentTypeSet", "MetaCommandSet"))
    for kind in packets.UPLINK.values():
        commands.append(_command(kind.name, kind.meaning, kind, all_fields(kind), {}, types))
    for number, name in enumerate(packets.COMMANDS):
        arguments, meaning = COMMANDS[name]
        code, *numbers = packets.COMMAND.fields
        named = [Field(argument, "d") for argument in arguments]
        unused = numbers[len(named) :]
        fixed = {code.name: number} | {field.name: 0 for field in unused}
        commands.append(
            _command(name, meaning, packets.COMMAND, [code, *named, *unused], fixed, types)
        )
    return data


def _command(
    name: str,
    meaning: str,
    kind: Kind,
    fields: Sequence[Field],
    fixed: Mapping[str, int],
    types: Element,
) -> Element:
    """Return a MetaCommand. Fields in `fixed`, and constant header fields, take no argument."""
    settled = {"VERSION": 0, "TYPE": 1, "SEC_HDR_FLG": 1, "PKT_APID": kind.apid, "SEQ_FLGS": 3}
    if kind.tail is None:
        settled["PKT_LEN"] = kind.size - PRIMARY_BYTES - 1
    fixed = {**fixed, **settled, CRC.name: 0}
    command = Element("MetaCommand", _described(meaning), name=name)
    arguments = SubElement(command, "ArgumentList")
    entries = SubElement(
        SubElement(command, "CommandContainer", name=f"{name}_command"), "EntryList"
    )
    for bits, of_type in _parts(kind, fields):
        if bits.name in fixed:
            value = fixed[bits.name].to_bytes(-(-bits.size // 8)).hex()
            SubElement(
                entries,
                "FixedValueEntry",
                name=bits.name,
                binaryValue=value,
                sizeInBits=str(bits.size),
            )
            continue
        of_type.set("name", type_name := f"{name}_{bits.name}_argument")
        types.append(of_type)
        SubElement(
            arguments,
            "Argument",
            _described(bits.meaning),
            name=bits.name,
            argumentTypeRef=type_name,
        )
        SubElement(entries, "ArgumentRefEntry", argumentRef=bits.name)
    return command


def _parts(kind: Kind, fields: Sequence[Field]) -> Iterator[tuple[Bits, Element]]:
    for bits in (*PRIMARY, *TURN):
        yield bits, _integer("Argument", bits.size, signed=False)
    for field in fields:
        size = 0 if field is kind.tail else _bits(field)
        yield Bits(field.name, size, meaning_of(field, kind)), _type_of("Argument", field, kind)
    yield CRC, _integer("Argument", CRC.size, signed=False)


def _described(meaning: str) -> dict[str, str]:
    return {"shortDescription": meaning} if meaning else {}


def _bits(field: Field) -> int:
    return 8 * struct.calcsize(f">{field.code}")


def _container(name: str, parameters: list[str], **attributes: str) -> Element:
    container = Element("SequenceContainer", attributes, name=name)
    entries = SubElement(container, "EntryList")
    for parameter in parameters:
        SubElement(entries, "ParameterRefEntry", parameterRef=parameter)
    return container


def _time() -> Element:
    kind = Element("AbsoluteTimeParameterType")
    encoding = SubElement(kind, "Encoding", units="seconds", scale=repr(1 / TICKS_A_SECOND))
    SubElement(encoding, "IntegerDataEncoding", sizeInBits=str(TIME.size), encoding="unsigned")
    SubElement(SubElement(kind, "ReferenceTime"), "Epoch").text = "TAI"
    return kind


def _typed(tag: str, unit: str = "", **attributes: str) -> Element:
    kind = Element(f"{tag}Type", attributes)
    if unit:
        SubElement(SubElement(kind, "UnitSet"), "Unit").text = unit
    return kind


def _integer(role: str, bits: int, signed: bool, unit: str = "") -> Element:
    kind = _typed(f"Integer{role}", unit, signed=str(signed).lower(), sizeInBits=str(bits))
    encoding = "twosComplement" if signed else "unsigned"
    SubElement(kind, "IntegerDataEncoding", sizeInBits=str(bits), encoding=encoding)
    return kind


def _type_of(role: str, field: Field, packet: Kind) -> Element:
    """`role` is `Parameter` or `Argument`."""
    if field is packet.tail:
        return _tail_type(role, field, packet)
    bits, unit = _bits(field), unit_of(field.name)
    if field.code.endswith("s"):
        kind = _typed(f"Binary{role}")
        size = SubElement(SubElement(kind, "BinaryDataEncoding"), "SizeInBits")
        SubElement(size, "FixedValue").text = str(bits)
    elif field.code in "fd":
        kind = _typed(f"Float{role}", unit, sizeInBits=str(bits))
        SubElement(kind, "FloatDataEncoding", sizeInBits=str(bits), encoding="IEEE754_1985")
    elif field.labels:
        kind = _typed(f"Enumerated{role}")
        SubElement(kind, "IntegerDataEncoding", sizeInBits=str(bits), encoding="unsigned")
        labels = SubElement(kind, "EnumerationList")
        for value, label in enumerate(field.labels):
            SubElement(labels, "Enumeration", value=str(value), label=label)
    else:
        kind = _integer(role, bits, field.code.islower(), unit)
    return kind


def _tail_type(role: str, field: Field, packet: Kind) -> Element:
    """Return the type of a variable-length last field, whose size follows from PKT_LEN."""
    if field.code == "text":
        kind = _typed(f"String{role}")
        encoding = SubElement(kind, "StringDataEncoding", encoding="UTF-8")
        size = SubElement(encoding, "Variable", maxSizeInBits=str(8 * MAX_BYTES))
    else:
        kind = _typed(f"Binary{role}")
        size = SubElement(SubElement(kind, "BinaryDataEncoding"), "SizeInBits")
    value = SubElement(size, "DynamicValue")
    SubElement(value, f"{role}InstanceRef", {f"{role.lower()}Ref": "PKT_LEN"})
    intercept = 8 * (PRIMARY_BYTES + 1 - packet.size)
    SubElement(value, "LinearAdjustment", slope="8", intercept=str(intercept))
    return kind
