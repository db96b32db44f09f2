from google.protobuf import field_mask_pb2 as _field_mask_pb2
from gramian.v1 import model_pb2 as _model_pb2
from gramian.v1 import summary_pb2 as _summary_pb2
from gramian.v1 import table_pb2 as _table_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Interval(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INTERVAL_UNSPECIFIED: _ClassVar[Interval]
    INTERVAL_CONFIDENCE: _ClassVar[Interval]
    INTERVAL_PREDICTION: _ClassVar[Interval]

class NestedTestKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    NESTED_TEST_KIND_UNSPECIFIED: _ClassVar[NestedTestKind]
    NESTED_TEST_KIND_F: _ClassVar[NestedTestKind]
    NESTED_TEST_KIND_LIKELIHOOD_RATIO: _ClassVar[NestedTestKind]
    NESTED_TEST_KIND_WALD: _ClassVar[NestedTestKind]

class Dialect(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIALECT_UNSPECIFIED: _ClassVar[Dialect]
    DIALECT_DUCKDB: _ClassVar[Dialect]
    DIALECT_POSTGRES: _ClassVar[Dialect]
    DIALECT_SQLITE: _ClassVar[Dialect]
INTERVAL_UNSPECIFIED: Interval
INTERVAL_CONFIDENCE: Interval
INTERVAL_PREDICTION: Interval
NESTED_TEST_KIND_UNSPECIFIED: NestedTestKind
NESTED_TEST_KIND_F: NestedTestKind
NESTED_TEST_KIND_LIKELIHOOD_RATIO: NestedTestKind
NESTED_TEST_KIND_WALD: NestedTestKind
DIALECT_UNSPECIFIED: Dialect
DIALECT_DUCKDB: Dialect
DIALECT_POSTGRES: Dialect
DIALECT_SQLITE: Dialect

class FitRequest(_message.Message):
    __slots__ = ("model_id", "spec", "table", "if_exists", "batch_id", "uid", "position", "omit_summaries", "origins", "allow_repeats")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    IF_EXISTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    OMIT_SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_REPEATS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    spec: _model_pb2.ModelSpec
    table: _table_pb2.Table
    if_exists: _model_pb2.IfExists
    batch_id: str
    uid: str
    position: _model_pb2.Position
    omit_summaries: bool
    origins: _containers.RepeatedCompositeFieldContainer[_model_pb2.Origin]
    allow_repeats: bool
    def __init__(self, model_id: _Optional[str] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., if_exists: _Optional[_Union[_model_pb2.IfExists, str]] = ..., batch_id: _Optional[str] = ..., uid: _Optional[str] = ..., position: _Optional[_Union[_model_pb2.Position, _Mapping]] = ..., omit_summaries: bool = ..., origins: _Optional[_Iterable[_Union[_model_pb2.Origin, _Mapping]]] = ..., allow_repeats: bool = ...) -> None: ...

class FitResponse(_message.Message):
    __slots__ = ("model_id", "version", "duplicate", "summaries", "next_page_token", "uid", "rows", "skipped_rows", "removed_rows", "expired_rows")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    version: int
    duplicate: bool
    summaries: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Summary]
    next_page_token: str
    uid: str
    rows: int
    skipped_rows: int
    removed_rows: int
    expired_rows: int
    def __init__(self, model_id: _Optional[str] = ..., version: _Optional[int] = ..., duplicate: bool = ..., summaries: _Optional[_Iterable[_Union[_summary_pb2.Summary, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., uid: _Optional[str] = ..., rows: _Optional[int] = ..., skipped_rows: _Optional[int] = ..., removed_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ...) -> None: ...

class FitStreamRequest(_message.Message):
    __slots__ = ("model_id", "spec", "table", "if_exists", "batch_id", "uid", "more", "origins", "allow_repeats", "position", "omit_summaries")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    IF_EXISTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    ALLOW_REPEATS_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    OMIT_SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    spec: _model_pb2.ModelSpec
    table: _table_pb2.Table
    if_exists: _model_pb2.IfExists
    batch_id: str
    uid: str
    more: bool
    origins: _containers.RepeatedCompositeFieldContainer[_model_pb2.Origin]
    allow_repeats: bool
    position: _model_pb2.Position
    omit_summaries: bool
    def __init__(self, model_id: _Optional[str] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., if_exists: _Optional[_Union[_model_pb2.IfExists, str]] = ..., batch_id: _Optional[str] = ..., uid: _Optional[str] = ..., more: bool = ..., origins: _Optional[_Iterable[_Union[_model_pb2.Origin, _Mapping]]] = ..., allow_repeats: bool = ..., position: _Optional[_Union[_model_pb2.Position, _Mapping]] = ..., omit_summaries: bool = ...) -> None: ...

class FitStreamResponse(_message.Message):
    __slots__ = ("model_id", "version", "duplicate", "summaries", "next_page_token", "uid", "rows", "skipped_rows", "removed_rows", "expired_rows")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    version: int
    duplicate: bool
    summaries: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Summary]
    next_page_token: str
    uid: str
    rows: int
    skipped_rows: int
    removed_rows: int
    expired_rows: int
    def __init__(self, model_id: _Optional[str] = ..., version: _Optional[int] = ..., duplicate: bool = ..., summaries: _Optional[_Iterable[_Union[_summary_pb2.Summary, _Mapping]]] = ..., next_page_token: _Optional[str] = ..., uid: _Optional[str] = ..., rows: _Optional[int] = ..., skipped_rows: _Optional[int] = ..., removed_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ...) -> None: ...

class PartialFitRequest(_message.Message):
    __slots__ = ("model_id", "spec", "batch_id", "table", "position", "uid", "resumed")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    RESUMED_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    spec: _model_pb2.ModelSpec
    batch_id: str
    table: _table_pb2.Table
    position: _model_pb2.Position
    uid: str
    resumed: bool
    def __init__(self, model_id: _Optional[str] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., batch_id: _Optional[str] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., position: _Optional[_Union[_model_pb2.Position, _Mapping]] = ..., uid: _Optional[str] = ..., resumed: bool = ...) -> None: ...

class PartialFitResponse(_message.Message):
    __slots__ = ("batch_id", "version", "rows", "skipped_rows", "duplicate", "uid", "expired_rows")
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    batch_id: str
    version: int
    rows: int
    skipped_rows: int
    duplicate: bool
    uid: str
    expired_rows: int
    def __init__(self, batch_id: _Optional[str] = ..., version: _Optional[int] = ..., rows: _Optional[int] = ..., skipped_rows: _Optional[int] = ..., duplicate: bool = ..., uid: _Optional[str] = ..., expired_rows: _Optional[int] = ...) -> None: ...

class PredictRequest(_message.Message):
    __slots__ = ("model_id", "table", "interval", "options", "score", "link")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    LINK_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    table: _table_pb2.Table
    interval: Interval
    options: _model_pb2.Options
    score: bool
    link: bool
    def __init__(self, model_id: _Optional[str] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., interval: _Optional[_Union[Interval, str]] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., score: bool = ..., link: bool = ...) -> None: ...

class PredictResponse(_message.Message):
    __slots__ = ("values", "std_errors", "lower", "upper", "leverages", "problems", "version", "notes", "uid", "residuals", "prediction_std_errors", "z_scores", "newest_times")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    STD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    LEVERAGES_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_STD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    Z_SCORES_FIELD_NUMBER: _ClassVar[int]
    NEWEST_TIMES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[float]
    std_errors: _containers.RepeatedScalarFieldContainer[float]
    lower: _containers.RepeatedScalarFieldContainer[float]
    upper: _containers.RepeatedScalarFieldContainer[float]
    leverages: _containers.RepeatedScalarFieldContainer[float]
    problems: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Problem]
    version: int
    notes: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Note]
    uid: str
    residuals: _containers.RepeatedScalarFieldContainer[float]
    prediction_std_errors: _containers.RepeatedScalarFieldContainer[float]
    z_scores: _containers.RepeatedScalarFieldContainer[float]
    newest_times: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, values: _Optional[_Iterable[float]] = ..., std_errors: _Optional[_Iterable[float]] = ..., lower: _Optional[_Iterable[float]] = ..., upper: _Optional[_Iterable[float]] = ..., leverages: _Optional[_Iterable[float]] = ..., problems: _Optional[_Iterable[_Union[_summary_pb2.Problem, _Mapping]]] = ..., version: _Optional[int] = ..., notes: _Optional[_Iterable[_Union[_summary_pb2.Note, _Mapping]]] = ..., uid: _Optional[str] = ..., residuals: _Optional[_Iterable[float]] = ..., prediction_std_errors: _Optional[_Iterable[float]] = ..., z_scores: _Optional[_Iterable[float]] = ..., newest_times: _Optional[_Iterable[float]] = ...) -> None: ...

class SummarizeRequest(_message.Message):
    __slots__ = ("model_id", "options", "groups", "page_size", "page_token", "fields", "order_by", "descending")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    ORDER_BY_FIELD_NUMBER: _ClassVar[int]
    DESCENDING_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    options: _model_pb2.Options
    groups: _containers.RepeatedCompositeFieldContainer[_table_pb2.Group]
    page_size: int
    page_token: str
    fields: _containers.RepeatedScalarFieldContainer[str]
    order_by: str
    descending: bool
    def __init__(self, model_id: _Optional[str] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., groups: _Optional[_Iterable[_Union[_table_pb2.Group, _Mapping]]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., fields: _Optional[_Iterable[str]] = ..., order_by: _Optional[str] = ..., descending: bool = ...) -> None: ...

class SummarizeResponse(_message.Message):
    __slots__ = ("summaries", "version", "next_page_token", "tables")
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    summaries: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Summary]
    version: int
    next_page_token: str
    tables: _containers.RepeatedCompositeFieldContainer[_table_pb2.Table]
    def __init__(self, summaries: _Optional[_Iterable[_Union[_summary_pb2.Summary, _Mapping]]] = ..., version: _Optional[int] = ..., next_page_token: _Optional[str] = ..., tables: _Optional[_Iterable[_Union[_table_pb2.Table, _Mapping]]] = ...) -> None: ...

class ListEffectsRequest(_message.Message):
    __slots__ = ("model_id", "group", "name", "page_size", "page_token", "options")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    group: _table_pb2.Group
    name: str
    page_size: int
    page_token: str
    options: _model_pb2.Options
    def __init__(self, model_id: _Optional[str] = ..., group: _Optional[_Union[_table_pb2.Group, _Mapping]] = ..., name: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ...) -> None: ...

class ListEffectsResponse(_message.Message):
    __slots__ = ("name", "columns", "terms", "levels", "version", "next_page_token")
    NAME_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    name: str
    columns: _containers.RepeatedScalarFieldContainer[str]
    terms: _containers.RepeatedScalarFieldContainer[str]
    levels: _containers.RepeatedCompositeFieldContainer[LevelEffects]
    version: int
    next_page_token: str
    def __init__(self, name: _Optional[str] = ..., columns: _Optional[_Iterable[str]] = ..., terms: _Optional[_Iterable[str]] = ..., levels: _Optional[_Iterable[_Union[LevelEffects, _Mapping]]] = ..., version: _Optional[int] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class CompareRequest(_message.Message):
    __slots__ = ("fits",)
    FITS_FIELD_NUMBER: _ClassVar[int]
    fits: _containers.RepeatedCompositeFieldContainer[ComparedFit]
    def __init__(self, fits: _Optional[_Iterable[_Union[ComparedFit, _Mapping]]] = ...) -> None: ...

class ComparedFit(_message.Message):
    __slots__ = ("name", "spec", "summary")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    name: str
    spec: _model_pb2.ModelSpec
    summary: _summary_pb2.Summary
    def __init__(self, name: _Optional[str] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., summary: _Optional[_Union[_summary_pb2.Summary, _Mapping]] = ...) -> None: ...

class CompareResponse(_message.Message):
    __slots__ = ("tests",)
    TESTS_FIELD_NUMBER: _ClassVar[int]
    tests: _containers.RepeatedCompositeFieldContainer[NestedTest]
    def __init__(self, tests: _Optional[_Iterable[_Union[NestedTest, _Mapping]]] = ...) -> None: ...

class NestedTest(_message.Message):
    __slots__ = ("first", "second", "kind", "statistic", "df", "denominator_df", "p_value", "note", "wald_test", "larger")
    FIRST_FIELD_NUMBER: _ClassVar[int]
    SECOND_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATISTIC_FIELD_NUMBER: _ClassVar[int]
    DF_FIELD_NUMBER: _ClassVar[int]
    DENOMINATOR_DF_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    NOTE_FIELD_NUMBER: _ClassVar[int]
    WALD_TEST_FIELD_NUMBER: _ClassVar[int]
    LARGER_FIELD_NUMBER: _ClassVar[int]
    first: int
    second: int
    kind: NestedTestKind
    statistic: float
    df: int
    denominator_df: float
    p_value: float
    note: _summary_pb2.Note
    wald_test: _model_pb2.Test
    larger: int
    def __init__(self, first: _Optional[int] = ..., second: _Optional[int] = ..., kind: _Optional[_Union[NestedTestKind, str]] = ..., statistic: _Optional[float] = ..., df: _Optional[int] = ..., denominator_df: _Optional[float] = ..., p_value: _Optional[float] = ..., note: _Optional[_Union[_summary_pb2.Note, _Mapping]] = ..., wald_test: _Optional[_Union[_model_pb2.Test, _Mapping]] = ..., larger: _Optional[int] = ...) -> None: ...

class LevelEffects(_message.Message):
    __slots__ = ("level", "estimates", "std_errors")
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    ESTIMATES_FIELD_NUMBER: _ClassVar[int]
    STD_ERRORS_FIELD_NUMBER: _ClassVar[int]
    level: _containers.RepeatedScalarFieldContainer[str]
    estimates: _containers.RepeatedScalarFieldContainer[float]
    std_errors: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, level: _Optional[_Iterable[str]] = ..., estimates: _Optional[_Iterable[float]] = ..., std_errors: _Optional[_Iterable[float]] = ...) -> None: ...

class ExportSqlRequest(_message.Message):
    __slots__ = ("model_id", "options", "dialect", "table")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DIALECT_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    options: _model_pb2.Options
    dialect: Dialect
    table: str
    def __init__(self, model_id: _Optional[str] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., dialect: _Optional[_Union[Dialect, str]] = ..., table: _Optional[str] = ...) -> None: ...

class ExportSqlResponse(_message.Message):
    __slots__ = ("sql", "version")
    SQL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    sql: str
    version: int
    def __init__(self, sql: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class HistoryRequest(_message.Message):
    __slots__ = ("model_id", "groups", "options", "start_time", "end_time", "fields")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    groups: _containers.RepeatedCompositeFieldContainer[_table_pb2.Group]
    options: _model_pb2.Options
    start_time: float
    end_time: float
    fields: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model_id: _Optional[str] = ..., groups: _Optional[_Iterable[_Union[_table_pb2.Group, _Mapping]]] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., start_time: _Optional[float] = ..., end_time: _Optional[float] = ..., fields: _Optional[_Iterable[str]] = ...) -> None: ...

class HistoryResponse(_message.Message):
    __slots__ = ("summaries", "tables")
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    summaries: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Summary]
    tables: _containers.RepeatedCompositeFieldContainer[_table_pb2.Table]
    def __init__(self, summaries: _Optional[_Iterable[_Union[_summary_pb2.Summary, _Mapping]]] = ..., tables: _Optional[_Iterable[_Union[_table_pb2.Table, _Mapping]]] = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ("model_id", "table", "covariance", "options", "return_rows")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RETURN_ROWS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    table: _table_pb2.Table
    covariance: _model_pb2.Covariance
    options: _model_pb2.Options
    return_rows: bool
    def __init__(self, model_id: _Optional[str] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ..., covariance: _Optional[_Union[_model_pb2.Covariance, str]] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., return_rows: bool = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("residuals", "leverages", "loo_residuals", "studentized", "cooks_distances", "summaries", "fitted", "standardized", "problems", "version", "table")
    RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    LEVERAGES_FIELD_NUMBER: _ClassVar[int]
    LOO_RESIDUALS_FIELD_NUMBER: _ClassVar[int]
    STUDENTIZED_FIELD_NUMBER: _ClassVar[int]
    COOKS_DISTANCES_FIELD_NUMBER: _ClassVar[int]
    SUMMARIES_FIELD_NUMBER: _ClassVar[int]
    FITTED_FIELD_NUMBER: _ClassVar[int]
    STANDARDIZED_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    residuals: _containers.RepeatedScalarFieldContainer[float]
    leverages: _containers.RepeatedScalarFieldContainer[float]
    loo_residuals: _containers.RepeatedScalarFieldContainer[float]
    studentized: _containers.RepeatedScalarFieldContainer[float]
    cooks_distances: _containers.RepeatedScalarFieldContainer[float]
    summaries: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Summary]
    fitted: _containers.RepeatedScalarFieldContainer[float]
    standardized: _containers.RepeatedScalarFieldContainer[float]
    problems: _containers.RepeatedCompositeFieldContainer[_summary_pb2.Problem]
    version: int
    table: _table_pb2.Table
    def __init__(self, residuals: _Optional[_Iterable[float]] = ..., leverages: _Optional[_Iterable[float]] = ..., loo_residuals: _Optional[_Iterable[float]] = ..., studentized: _Optional[_Iterable[float]] = ..., cooks_distances: _Optional[_Iterable[float]] = ..., summaries: _Optional[_Iterable[_Union[_summary_pb2.Summary, _Mapping]]] = ..., fitted: _Optional[_Iterable[float]] = ..., standardized: _Optional[_Iterable[float]] = ..., problems: _Optional[_Iterable[_Union[_summary_pb2.Problem, _Mapping]]] = ..., version: _Optional[int] = ..., table: _Optional[_Union[_table_pb2.Table, _Mapping]] = ...) -> None: ...

class DescribeFormulaRequest(_message.Message):
    __slots__ = ("spec", "columns", "quantiles")
    SPEC_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    QUANTILES_FIELD_NUMBER: _ClassVar[int]
    spec: _model_pb2.ModelSpec
    columns: _containers.RepeatedScalarFieldContainer[str]
    quantiles: _containers.RepeatedCompositeFieldContainer[Quantiles]
    def __init__(self, spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., columns: _Optional[_Iterable[str]] = ..., quantiles: _Optional[_Iterable[_Union[Quantiles, _Mapping]]] = ...) -> None: ...

class DescribeFormulaResponse(_message.Message):
    __slots__ = ("formula", "inputs", "quantiles", "spec", "label_columns")
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    QUANTILES_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    LABEL_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    formula: str
    inputs: _containers.RepeatedCompositeFieldContainer[_model_pb2.Input]
    quantiles: _containers.RepeatedCompositeFieldContainer[Quantiles]
    spec: _model_pb2.ModelSpec
    label_columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, formula: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[_model_pb2.Input, _Mapping]]] = ..., quantiles: _Optional[_Iterable[_Union[Quantiles, _Mapping]]] = ..., spec: _Optional[_Union[_model_pb2.ModelSpec, _Mapping]] = ..., label_columns: _Optional[_Iterable[str]] = ...) -> None: ...

class Quantiles(_message.Message):
    __slots__ = ("expression", "column", "probabilities", "values", "frequencies")
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    PROBABILITIES_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    FREQUENCIES_FIELD_NUMBER: _ClassVar[int]
    expression: str
    column: str
    probabilities: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    frequencies: str
    def __init__(self, expression: _Optional[str] = ..., column: _Optional[str] = ..., probabilities: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., frequencies: _Optional[str] = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "prefix")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    prefix: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., prefix: _Optional[str] = ...) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ("models", "next_page_token")
    MODELS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[_model_pb2.Model]
    next_page_token: str
    def __init__(self, models: _Optional[_Iterable[_Union[_model_pb2.Model, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ("model_id", "options", "for_predict")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FOR_PREDICT_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    options: _model_pb2.Options
    for_predict: bool
    def __init__(self, model_id: _Optional[str] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., for_predict: bool = ...) -> None: ...

class GetModelResponse(_message.Message):
    __slots__ = ("model", "options")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    model: _model_pb2.Model
    options: _model_pb2.Options
    def __init__(self, model: _Optional[_Union[_model_pb2.Model, _Mapping]] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ...) -> None: ...

class UpdateModelRequest(_message.Message):
    __slots__ = ("model_id", "options", "retention", "uid", "update_mask", "positions", "retention_text")
    class PositionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_TEXT_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    options: _model_pb2.Options
    retention: float
    uid: str
    update_mask: _field_mask_pb2.FieldMask
    positions: _containers.ScalarMap[str, int]
    retention_text: str
    def __init__(self, model_id: _Optional[str] = ..., options: _Optional[_Union[_model_pb2.Options, _Mapping]] = ..., retention: _Optional[float] = ..., uid: _Optional[str] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ..., positions: _Optional[_Mapping[str, int]] = ..., retention_text: _Optional[str] = ...) -> None: ...

class UpdateModelResponse(_message.Message):
    __slots__ = ("model", "removed_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: _model_pb2.Model
    removed_rows: int
    def __init__(self, model: _Optional[_Union[_model_pb2.Model, _Mapping]] = ..., removed_rows: _Optional[int] = ...) -> None: ...

class DeleteModelRequest(_message.Message):
    __slots__ = ("model_id", "uid")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    uid: str
    def __init__(self, model_id: _Optional[str] = ..., uid: _Optional[str] = ...) -> None: ...

class DeleteModelResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class PartSelector(_message.Message):
    __slots__ = ("groups", "labels", "start_time", "end_time")
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    groups: _containers.RepeatedCompositeFieldContainer[_table_pb2.Group]
    labels: _containers.RepeatedScalarFieldContainer[str]
    start_time: float
    end_time: float
    def __init__(self, groups: _Optional[_Iterable[_Union[_table_pb2.Group, _Mapping]]] = ..., labels: _Optional[_Iterable[str]] = ..., start_time: _Optional[float] = ..., end_time: _Optional[float] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("group", "span", "label", "rows")
    GROUP_FIELD_NUMBER: _ClassVar[int]
    SPAN_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    group: _containers.RepeatedScalarFieldContainer[str]
    span: _summary_pb2.Span
    label: str
    rows: int
    def __init__(self, group: _Optional[_Iterable[str]] = ..., span: _Optional[_Union[_summary_pb2.Span, _Mapping]] = ..., label: _Optional[str] = ..., rows: _Optional[int] = ...) -> None: ...

class ListPartsRequest(_message.Message):
    __slots__ = ("model_id", "selector", "page_size", "page_token")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    selector: PartSelector
    page_size: int
    page_token: str
    def __init__(self, model_id: _Optional[str] = ..., selector: _Optional[_Union[PartSelector, _Mapping]] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListPartsResponse(_message.Message):
    __slots__ = ("parts", "next_page_token")
    PARTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    next_page_token: str
    def __init__(self, parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DeletePartsRequest(_message.Message):
    __slots__ = ("model_id", "selector", "uid")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SELECTOR_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    selector: PartSelector
    uid: str
    def __init__(self, model_id: _Optional[str] = ..., selector: _Optional[_Union[PartSelector, _Mapping]] = ..., uid: _Optional[str] = ...) -> None: ...

class DeletePartsResponse(_message.Message):
    __slots__ = ("version", "removed_parts", "removed_rows")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    REMOVED_PARTS_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    version: int
    removed_parts: int
    removed_rows: int
    def __init__(self, version: _Optional[int] = ..., removed_parts: _Optional[int] = ..., removed_rows: _Optional[int] = ...) -> None: ...

class MergeModelsRequest(_message.Message):
    __slots__ = ("model_id", "source_ids", "if_exists", "batch_id")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_IDS_FIELD_NUMBER: _ClassVar[int]
    IF_EXISTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    source_ids: _containers.RepeatedScalarFieldContainer[str]
    if_exists: _model_pb2.IfExists
    batch_id: str
    def __init__(self, model_id: _Optional[str] = ..., source_ids: _Optional[_Iterable[str]] = ..., if_exists: _Optional[_Union[_model_pb2.IfExists, str]] = ..., batch_id: _Optional[str] = ...) -> None: ...

class MergeModelsResponse(_message.Message):
    __slots__ = ("model", "duplicate", "removed_rows", "expired_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: _model_pb2.Model
    duplicate: bool
    removed_rows: int
    expired_rows: int
    def __init__(self, model: _Optional[_Union[_model_pb2.Model, _Mapping]] = ..., duplicate: bool = ..., removed_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ...) -> None: ...

class CopyModelRequest(_message.Message):
    __slots__ = ("model_id", "source_id", "if_exists", "uid", "version")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ID_FIELD_NUMBER: _ClassVar[int]
    IF_EXISTS_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    source_id: str
    if_exists: _model_pb2.IfExists
    uid: str
    version: int
    def __init__(self, model_id: _Optional[str] = ..., source_id: _Optional[str] = ..., if_exists: _Optional[_Union[_model_pb2.IfExists, str]] = ..., uid: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class CopyModelResponse(_message.Message):
    __slots__ = ("model", "duplicate", "removed_rows", "expired_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: _model_pb2.Model
    duplicate: bool
    removed_rows: int
    expired_rows: int
    def __init__(self, model: _Optional[_Union[_model_pb2.Model, _Mapping]] = ..., duplicate: bool = ..., removed_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ...) -> None: ...

class ExportModelRequest(_message.Message):
    __slots__ = ("model_id", "omit_rows")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    OMIT_ROWS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    omit_rows: bool
    def __init__(self, model_id: _Optional[str] = ..., omit_rows: bool = ...) -> None: ...

class ExportModelResponse(_message.Message):
    __slots__ = ("data",)
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class ImportModelRequest(_message.Message):
    __slots__ = ("model_id", "if_exists", "batch_id", "data", "position", "uid")
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    IF_EXISTS_FIELD_NUMBER: _ClassVar[int]
    BATCH_ID_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    if_exists: _model_pb2.IfExists
    batch_id: str
    data: bytes
    position: _model_pb2.Position
    uid: str
    def __init__(self, model_id: _Optional[str] = ..., if_exists: _Optional[_Union[_model_pb2.IfExists, str]] = ..., batch_id: _Optional[str] = ..., data: _Optional[bytes] = ..., position: _Optional[_Union[_model_pb2.Position, _Mapping]] = ..., uid: _Optional[str] = ...) -> None: ...

class ImportModelResponse(_message.Message):
    __slots__ = ("model", "duplicate", "removed_rows", "expired_rows")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_FIELD_NUMBER: _ClassVar[int]
    REMOVED_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXPIRED_ROWS_FIELD_NUMBER: _ClassVar[int]
    model: _model_pb2.Model
    duplicate: bool
    removed_rows: int
    expired_rows: int
    def __init__(self, model: _Optional[_Union[_model_pb2.Model, _Mapping]] = ..., duplicate: bool = ..., removed_rows: _Optional[int] = ..., expired_rows: _Optional[int] = ...) -> None: ...
