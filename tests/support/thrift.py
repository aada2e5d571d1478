"""Thrift's compact protocol, as far as Parquet uses it. A struct is a dictionary from field number to value."""

import struct

TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, _MAP, STRUCT = range(1, 13)


def varint(number):
    """An unsigned number as Thrift, Avro and protobuf all encode it."""
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


class Decoder:
    def __init__(self, data, position):
        self.data = data
        self.position = position

    def take(self, count):
        self.position += count
        assert self.position <= len(self.data)
        return self.data[self.position - count : self.position]

    def byte(self):
        self.position += 1
        return self.data[self.position - 1]

    def varint(self):
        value = shift = 0
        while (byte := self.byte()) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def value(self, kind):
        if kind in (I16, I32, I64):
            zigzag = self.varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == BINARY:
            return self.take(self.varint())
        if kind == STRUCT:
            return self.struct()
        if kind in (LIST, SET):
            head = self.byte()
            count = self.varint() if head >> 4 == 15 else head >> 4
            return [self.value(head & 15) for _ in range(count)]
        if kind in (TRUE, FALSE):
            return self.byte() == TRUE
        if kind == BYTE:
            return self.byte()
        assert kind == DOUBLE, f"Thrift type {kind} at byte {self.position}"
        return struct.unpack("<d", self.take(8))[0]

    def struct(self):
        fields = {}
        number = 0
        while head := self.byte():
            number = number + (head >> 4) if head >> 4 else self.value(I16)
            kind = head & 15
            fields[number] = kind == TRUE if kind in (TRUE, FALSE) else self.value(kind)
        return fields


def read_struct(data, position):
    """The struct that starts at `position`, and its size in bytes."""
    decoder = Decoder(data, position)
    return decoder.struct(), decoder.position - position
