"""Hugging Face's Parquet: a column of struct{bytes, path}, and class names in the schema's metadata."""

import json
import math
from pathlib import Path
from typing import Any

from pixhop.data import limits
from pixhop.data.dataset import Label
from pixhop.data.listed import listed_pictures
from pixhop.data.readers.contents import MEASUREMENTS, Contents, RawSplit, Request
from pixhop.data.readers.sheet import label_column
from pixhop.data.storage import Blob, File, reading
from pixhop.errors import PixhopError, import_extra, require


def read_parquet(shards: list[File], request: Request, split: str) -> Contents:
    parquet, arrow = import_extra("pyarrow.parquet", "parquet"), import_extra("pyarrow", "parquet")
    files: list[File] = []
    labels: list[Label] = []
    classes: list[Label] = []
    packed, unpacked = sum(shard.size() for shard in shards), 0
    for shard in shards:
        with reading(shard.path, arrow.ArrowException), shard.open() as stream:
            table = parquet.ParquetFile(stream)
            claimed = sum(table.metadata.row_group(group).total_byte_size for group in range(table.num_row_groups))
            limits.check_unpacked(shard.path, packed, unpacked + claimed)
            schema = table.schema_arrow
            picture = next((field.name for field in schema if _holds_pictures(field.type, arrow)), None)
            require(picture, f"{shard.path} has no column of pictures, only {', '.join(schema.names)}")
            others = {at: name for at, name in enumerate(schema.names) if name != picture}
            column = label_column(others, request.label_column, shard.path, guess=True)
            label = None if column is None else others[column]
            classes = _class_names(schema, label)
            for batch in table.iter_batches(64, columns=[picture] if label is None else [picture, label]):
                unpacked += batch.nbytes  # a value that repeats is stored once, so the claim can be far too low
                limits.check_unpacked(shard.path, packed, unpacked)
                for row in batch.to_pylist():
                    files.append(_file(row[picture], f"{request.origin(split)}{len(files)}", shard))
                    labels.append(_label(row.get(label), classes, shard.path, request.values))
    return Contents({split: RawSplit(listed_pictures(files), labels)}, classes)


def _holds_pictures(kind: Any, arrow: Any) -> bool:
    if arrow.types.is_struct(kind):
        return kind.get_field_index("bytes") >= 0
    return bool(arrow.types.is_binary(kind) or arrow.types.is_large_binary(kind))


def _class_names(schema: Any, column: str | None) -> list[Label]:
    try:
        return list(json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]["names"])
    except (KeyError, TypeError):
        return []


def _file(cell: Any, name: str, shard: File) -> File:
    content, path = (cell["bytes"], cell.get("path")) if isinstance(cell, dict) else (cell, None)
    if content is None and path:
        return File(str(Path(shard.path).parent / path))
    return Blob(f"{name}:{Path(path).name}" if path else name, content or b"")


def _label(value: Any, classes: list[Label], path: str, values: bool) -> Label:
    if isinstance(value, float) and math.isnan(value):
        return None
    if values and not classes and isinstance(value, int | float):
        return value
    require(not isinstance(value, float) or value.is_integer(), f"{path}: {MEASUREMENTS}")
    if isinstance(value, float):
        value = int(value)
    if value is None or value == -1:
        return None
    if not isinstance(value, str | int):
        raise PixhopError(f"{path}: a label is one name or whole number, not {value!r}")
    if classes and isinstance(value, int):
        require(0 <= value < len(classes), f"{path}: the label {value} is past its {len(classes)} classes")
        return classes[value]
    return value
