"""The physical layout of a Parquet file: row groups, column chunks and pages, by parquet.thrift's field numbers."""

from dataclasses import dataclass

from support.thrift import read_struct

BOOLEAN, INT32, INT64, INT96, FLOAT, DOUBLE, BYTE_ARRAY, FIXED_LEN_BYTE_ARRAY = range(8)
DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3
DICTIONARY_ENCODINGS = {2, 8}
DELTA_ENCODINGS = {5, 6, 7}
STRIDED_FRAME = bytes.fromhex("28b52ffd8038")  # For a page of ours, libzstd would write another header.


@dataclass
class Page:
    kind: int
    offset: int
    header_size: int
    uncompressed_size: int
    checksum: int | None
    value_count: int
    encoding: int
    statistics: dict | None
    body: bytes

    @property
    def size(self):
        return self.header_size + len(self.body)


def read_page(data, offset):
    header, header_size = read_struct(data, offset)
    kind = header[1]
    details, encoding, statistics = {DATA_PAGE: (5, 2, 5), DICTIONARY_PAGE: (7, 2, None), DATA_PAGE_V2: (8, 4, 8)}[kind]
    details = header[details]
    body = data[offset + header_size : offset + header_size + header[3]]
    return Page(
        kind,
        offset,
        header_size,
        header[2],
        header.get(4),
        details[1],
        details[encoding],
        details.get(statistics),
        body,
    )


def read_index(data, offset, size):
    if offset is None:
        return None
    index, read = read_struct(data, offset)
    assert read == size
    return index


class Chunk:
    def __init__(self, data, fields):
        meta = fields[3]
        self.physical_type = meta[1]
        self.encodings = meta[2]
        self.name = b".".join(meta[3]).decode()
        self.value_count = meta[5]
        self.uncompressed_size = meta[6]
        self.size = meta[7]
        self.data_offset = meta[9]
        self.start = meta.get(11) or self.data_offset
        self.statistics = meta.get(12)
        self.encoding_counts = meta.get(13)
        self.offset_index = read_index(data, fields.get(4), fields.get(5))
        self.column_index = read_index(data, fields.get(6), fields.get(7))
        self.pages = []
        offset = self.start
        while offset < self.start + self.size:
            self.pages.append(read_page(data, offset))
            offset += self.pages[-1].size
        self.data_pages = [page for page in self.pages if page.kind != DICTIONARY_PAGE]

    def overflows_dictionary(self):
        return len({page.encoding in DICTIONARY_ENCODINGS for page in self.data_pages}) == 2


class RowGroup:
    def __init__(self, data, fields):
        self.chunks = [Chunk(data, chunk) for chunk in fields[1]]
        self.uncompressed_size = fields[2]
        self.row_count = fields[3]
        self.start = fields.get(5)
        self.size = fields.get(6)


class Layout:
    def __init__(self, path):
        data = path.read_bytes()
        assert data[:4] == data[-4:] == b"PAR1"
        footer_size = int.from_bytes(data[-8:-4], "little")
        footer = read_index(data, len(data) - 8 - footer_size, footer_size)
        self.row_count = footer[3]
        self.row_groups = [RowGroup(data, group) for group in footer[4]]
        self.column_orders = footer.get(7)

    def chunks(self, name=None):
        return [chunk for group in self.row_groups for chunk in group.chunks if name in (None, chunk.name)]

    def strided_columns(self):
        """Those with a page in a zstd frame of Grebe's own making."""
        return {chunk.name for chunk in self.chunks() for page in chunk.pages if page.body.startswith(STRIDED_FRAME)}
