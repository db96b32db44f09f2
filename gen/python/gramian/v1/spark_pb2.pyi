from gramian.v1 import model_pb2 as _model_pb2
from gramian.v1 import table_pb2 as _table_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class FitPartitionsRequest(_message.Message):
    __slots__ = ("model_id", "spec", "joins", "streams", "table", "partitions", "wave_bytes", "answers")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    JOINS_FIELD_NUMBER: _ClassVar[int]
    STREAMS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    WAVE_BYTES_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    spec: _model_pb2.ModelSpec
    joins: bool
    streams: bool
    table: _table_pb2.Table
    partitions: int
    wave_bytes: int
    answers: bytes
    def __init__(self, model_id: _Optional[str] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., joins: bool = ..., streams: bool = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., partitions: _Optional[int] = ..., wave_bytes: _Optional[int] = ..., answers: _Optional[bytes] = ...) -> None: ...

class FitPartitionsResponse(_message.Message):
    __slots__ = ("tasks", "more", "keep")
    TASKS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    tasks: bytes
    more: bool
    keep: bool
    def __init__(self, tasks: _Optional[bytes] = ..., more: bool = ..., keep: bool = ...) -> None: ...
