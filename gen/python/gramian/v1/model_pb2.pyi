from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Loss(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LOSS_UNSPECIFIED: _ClassVar[Loss]
    LOSS_SQUARED: _ClassVar[Loss]
    LOSS_HUBER: _ClassVar[Loss]
    LOSS_QUANTILE: _ClassVar[Loss]
    LOSS_LOGISTIC: _ClassVar[Loss]
    LOSS_POISSON: _ClassVar[Loss]
    LOSS_QUASIPOISSON: _ClassVar[Loss]
    LOSS_NEGATIVE_BINOMIAL: _ClassVar[Loss]
    LOSS_GAMMA: _ClassVar[Loss]
    LOSS_TWEEDIE: _ClassVar[Loss]
    LOSS_PROBIT: _ClassVar[Loss]

class LevelCase(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    LEVEL_CASE_UNSPECIFIED: _ClassVar[LevelCase]
    LEVEL_CASE_KEEP: _ClassVar[LevelCase]
    LEVEL_CASE_LOWER: _ClassVar[LevelCase]
    LEVEL_CASE_UPPER: _ClassVar[LevelCase]

class WeightKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WEIGHT_KIND_UNSPECIFIED: _ClassVar[WeightKind]
    WEIGHT_KIND_PRECISION: _ClassVar[WeightKind]
    WEIGHT_KIND_FREQUENCY: _ClassVar[WeightKind]

class OnInvalid(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ON_INVALID_UNSPECIFIED: _ClassVar[OnInvalid]
    ON_INVALID_REFUSE: _ClassVar[OnInvalid]
    ON_INVALID_SKIP: _ClassVar[OnInvalid]

class Covariance(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COVARIANCE_UNSPECIFIED: _ClassVar[Covariance]
    COVARIANCE_CLASSICAL: _ClassVar[Covariance]
    COVARIANCE_CLUSTER: _ClassVar[Covariance]
    COVARIANCE_HC0: _ClassVar[Covariance]
    COVARIANCE_HC1: _ClassVar[Covariance]
    COVARIANCE_HC2: _ClassVar[Covariance]
    COVARIANCE_HC3: _ClassVar[Covariance]
    COVARIANCE_NEWEY_WEST: _ClassVar[Covariance]

class InputType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    INPUT_TYPE_UNSPECIFIED: _ClassVar[InputType]
    INPUT_TYPE_NUMERIC: _ClassVar[InputType]
    INPUT_TYPE_TEXT: _ClassVar[InputType]
    INPUT_TYPE_BOOLEAN: _ClassVar[InputType]
    INPUT_TYPE_DATETIME: _ClassVar[InputType]

class IfExists(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    IF_EXISTS_UNSPECIFIED: _ClassVar[IfExists]
    IF_EXISTS_FAIL: _ClassVar[IfExists]
    IF_EXISTS_REPLACE: _ClassVar[IfExists]
    IF_EXISTS_ADD: _ClassVar[IfExists]
    IF_EXISTS_REPLACE_PARTS: _ClassVar[IfExists]
LOSS_UNSPECIFIED: Loss
LOSS_SQUARED: Loss
LOSS_HUBER: Loss
LOSS_QUANTILE: Loss
LOSS_LOGISTIC: Loss
LOSS_POISSON: Loss
LOSS_QUASIPOISSON: Loss
LOSS_NEGATIVE_BINOMIAL: Loss
LOSS_GAMMA: Loss
LOSS_TWEEDIE: Loss
LOSS_PROBIT: Loss
LEVEL_CASE_UNSPECIFIED: LevelCase
LEVEL_CASE_KEEP: LevelCase
LEVEL_CASE_LOWER: LevelCase
LEVEL_CASE_UPPER: LevelCase
WEIGHT_KIND_UNSPECIFIED: WeightKind
WEIGHT_KIND_PRECISION: WeightKind
WEIGHT_KIND_FREQUENCY: WeightKind
ON_INVALID_UNSPECIFIED: OnInvalid
ON_INVALID_REFUSE: OnInvalid
ON_INVALID_SKIP: OnInvalid
COVARIANCE_UNSPECIFIED: Covariance
COVARIANCE_CLASSICAL: Covariance
COVARIANCE_CLUSTER: Covariance
COVARIANCE_HC0: Covariance
COVARIANCE_HC1: Covariance
COVARIANCE_HC2: Covariance
COVARIANCE_HC3: Covariance
COVARIANCE_NEWEY_WEST: Covariance
INPUT_TYPE_UNSPECIFIED: InputType
INPUT_TYPE_NUMERIC: InputType
INPUT_TYPE_TEXT: InputType
INPUT_TYPE_BOOLEAN: InputType
INPUT_TYPE_DATETIME: InputType
IF_EXISTS_UNSPECIFIED: IfExists
IF_EXISTS_FAIL: IfExists
IF_EXISTS_REPLACE: IfExists
IF_EXISTS_ADD: IfExists
IF_EXISTS_REPLACE_PARTS: IfExists

class ModelSpec(_message.Message):
    __slots__ = ("formula", "weights", "weight_kind", "group_by", "partition_by", "time", "on_invalid", "options", "retention", "datetime_columns", "column_types", "level_case", "level_orders", "loss", "huber_k", "quantile", "cluster_by", "single_precision_columns", "retention_text", "keep_rows", "tweedie_power")
    class ColumnTypesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: InputType
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[InputType, str]] = ...) -> None: ...
    class LevelOrdersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Levels
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Levels, _Mapping]] = ...) -> None: ...
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_KIND_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    PARTITION_BY_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ON_INVALID_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_FIELD_NUMBER: _ClassVar[int]
    DATETIME_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    COLUMN_TYPES_FIELD_NUMBER: _ClassVar[int]
    LEVEL_CASE_FIELD_NUMBER: _ClassVar[int]
    LEVEL_ORDERS_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    HUBER_K_FIELD_NUMBER: _ClassVar[int]
    QUANTILE_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_BY_FIELD_NUMBER: _ClassVar[int]
    SINGLE_PRECISION_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_TEXT_FIELD_NUMBER: _ClassVar[int]
    KEEP_ROWS_FIELD_NUMBER: _ClassVar[int]
    TWEEDIE_POWER_FIELD_NUMBER: _ClassVar[int]
    formula: str
    weights: str
    weight_kind: WeightKind
    group_by: _containers.RepeatedScalarFieldContainer[str]
    partition_by: str
    time: Time
    on_invalid: OnInvalid
    options: Options
    retention: float
    datetime_columns: _containers.RepeatedScalarFieldContainer[str]
    column_types: _containers.ScalarMap[str, InputType]
    level_case: LevelCase
    level_orders: _containers.MessageMap[str, Levels]
    loss: Loss
    huber_k: float
    quantile: float
    cluster_by: _containers.RepeatedScalarFieldContainer[str]
    single_precision_columns: _containers.RepeatedScalarFieldContainer[str]
    retention_text: str
    keep_rows: bool
    tweedie_power: float
    def __init__(self, formula: _Optional[str] = ..., weights: _Optional[str] = ..., weight_kind: _Optional[_Union[WeightKind, str]] = ..., group_by: _Optional[_Iterable[str]] = ..., partition_by: _Optional[str] = ..., time: _Optional[_Union[Time, _Mapping]] = ..., on_invalid: _Optional[_Union[OnInvalid, str]] = ..., options: _Optional[_Union[Options, _Mapping]] = ..., retention: _Optional[float] = ..., datetime_columns: _Optional[_Iterable[str]] = ..., column_types: _Optional[_Mapping[str, InputType]] = ..., level_case: _Optional[_Union[LevelCase, str]] = ..., level_orders: _Optional[_Mapping[str, Levels]] = ..., loss: _Optional[_Union[Loss, str]] = ..., huber_k: _Optional[float] = ..., quantile: _Optional[float] = ..., cluster_by: _Optional[_Iterable[str]] = ..., single_precision_columns: _Optional[_Iterable[str]] = ..., retention_text: _Optional[str] = ..., keep_rows: bool = ..., tweedie_power: _Optional[float] = ...) -> None: ...

class Levels(_message.Message):
    __slots__ = ("values", "ordered")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    ORDERED_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[str]
    ordered: bool
    def __init__(self, values: _Optional[_Iterable[str]] = ..., ordered: bool = ...) -> None: ...

class Time(_message.Message):
    __slots__ = ("column", "step", "epoch_seconds", "months", "zone", "first_weekday", "step_text")
    COLUMN_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    EPOCH_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MONTHS_FIELD_NUMBER: _ClassVar[int]
    ZONE_FIELD_NUMBER: _ClassVar[int]
    FIRST_WEEKDAY_FIELD_NUMBER: _ClassVar[int]
    STEP_TEXT_FIELD_NUMBER: _ClassVar[int]
    column: str
    step: float
    epoch_seconds: bool
    months: int
    zone: str
    first_weekday: int
    step_text: str
    def __init__(self, column: _Optional[str] = ..., step: _Optional[float] = ..., epoch_seconds: bool = ..., months: _Optional[int] = ..., zone: _Optional[str] = ..., first_weekday: _Optional[int] = ..., step_text: _Optional[str] = ...) -> None: ...

class Options(_message.Message):
    __slots__ = ("confidence_level", "formula", "anova", "contrasts", "ridge", "lasso", "l1_ratio", "minimum_norm", "window", "half_life", "as_of", "covariance", "ridge_gcv", "covariance_matrix", "variance_inflation", "eigenvalues", "cross_validate", "tests", "cold_start", "lags", "lasso_cv", "standardize", "window_text", "half_life_text", "folds", "one_standard_error", "max_staleness", "marginal_effects", "bounds", "partial_effects")
    class BoundsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Bounds
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Bounds, _Mapping]] = ...) -> None: ...
    CONFIDENCE_LEVEL_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    ANOVA_FIELD_NUMBER: _ClassVar[int]
    CONTRASTS_FIELD_NUMBER: _ClassVar[int]
    RIDGE_FIELD_NUMBER: _ClassVar[int]
    LASSO_FIELD_NUMBER: _ClassVar[int]
    L1_RATIO_FIELD_NUMBER: _ClassVar[int]
    MINIMUM_NORM_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    HALF_LIFE_FIELD_NUMBER: _ClassVar[int]
    AS_OF_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    RIDGE_GCV_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_MATRIX_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_INFLATION_FIELD_NUMBER: _ClassVar[int]
    EIGENVALUES_FIELD_NUMBER: _ClassVar[int]
    CROSS_VALIDATE_FIELD_NUMBER: _ClassVar[int]
    TESTS_FIELD_NUMBER: _ClassVar[int]
    COLD_START_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    LASSO_CV_FIELD_NUMBER: _ClassVar[int]
    STANDARDIZE_FIELD_NUMBER: _ClassVar[int]
    WINDOW_TEXT_FIELD_NUMBER: _ClassVar[int]
    HALF_LIFE_TEXT_FIELD_NUMBER: _ClassVar[int]
    FOLDS_FIELD_NUMBER: _ClassVar[int]
    ONE_STANDARD_ERROR_FIELD_NUMBER: _ClassVar[int]
    MAX_STALENESS_FIELD_NUMBER: _ClassVar[int]
    MARGINAL_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    BOUNDS_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    confidence_level: float
    formula: str
    anova: bool
    contrasts: _containers.RepeatedCompositeFieldContainer[Contrast]
    ridge: float
    lasso: float
    l1_ratio: float
    minimum_norm: bool
    window: float
    half_life: float
    as_of: float
    covariance: Covariance
    ridge_gcv: bool
    covariance_matrix: bool
    variance_inflation: bool
    eigenvalues: bool
    cross_validate: bool
    tests: _containers.RepeatedCompositeFieldContainer[Test]
    cold_start: bool
    lags: int
    lasso_cv: bool
    standardize: bool
    window_text: str
    half_life_text: str
    folds: int
    one_standard_error: bool
    max_staleness: float
    marginal_effects: bool
    bounds: _containers.MessageMap[str, Bounds]
    partial_effects: bool
    def __init__(self, confidence_level: _Optional[float] = ..., formula: _Optional[str] = ..., anova: bool = ..., contrasts: _Optional[_Iterable[_Union[Contrast, _Mapping]]] = ..., ridge: _Optional[float] = ..., lasso: _Optional[float] = ..., l1_ratio: _Optional[float] = ..., minimum_norm: bool = ..., window: _Optional[float] = ..., half_life: _Optional[float] = ..., as_of: _Optional[float] = ..., covariance: _Optional[_Union[Covariance, str]] = ..., ridge_gcv: bool = ..., covariance_matrix: bool = ..., variance_inflation: bool = ..., eigenvalues: bool = ..., cross_validate: bool = ..., tests: _Optional[_Iterable[_Union[Test, _Mapping]]] = ..., cold_start: bool = ..., lags: _Optional[int] = ..., lasso_cv: bool = ..., standardize: bool = ..., window_text: _Optional[str] = ..., half_life_text: _Optional[str] = ..., folds: _Optional[int] = ..., one_standard_error: bool = ..., max_staleness: _Optional[float] = ..., marginal_effects: bool = ..., bounds: _Optional[_Mapping[str, Bounds]] = ..., partial_effects: bool = ...) -> None: ...

class Bounds(_message.Message):
    __slots__ = ("lower", "upper")
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    lower: float
    upper: float
    def __init__(self, lower: _Optional[float] = ..., upper: _Optional[float] = ...) -> None: ...

class Test(_message.Message):
    __slots__ = ("name", "hypotheses")
    NAME_FIELD_NUMBER: _ClassVar[int]
    HYPOTHESES_FIELD_NUMBER: _ClassVar[int]
    name: str
    hypotheses: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., hypotheses: _Optional[_Iterable[str]] = ...) -> None: ...

class Contrast(_message.Message):
    __slots__ = ("name", "weights", "expression")
    class WeightsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    name: str
    weights: _containers.ScalarMap[str, float]
    expression: str
    def __init__(self, name: _Optional[str] = ..., weights: _Optional[_Mapping[str, float]] = ..., expression: _Optional[str] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("model_id", "uid", "spec", "version", "rows", "skipped_rows", "groups", "parts", "bytes", "inputs", "positions", "create_time", "update_time", "fingerprints", "origins", "gaps", "fitted_options", "frozen", "response_levels")
    class PositionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class FingerprintsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    GROUPS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    POSITIONS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TIME_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINTS_FIELD_NUMBER: _ClassVar[int]
    ORIGINS_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    FITTED_OPTIONS_FIELD_NUMBER: _ClassVar[int]
    FROZEN_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_LEVELS_FIELD_NUMBER: _ClassVar[int]
    model_id: str
    uid: str
    spec: ModelSpec
    version: int
    rows: int
    skipped_rows: int
    groups: int
    parts: int
    bytes: int
    inputs: _containers.RepeatedCompositeFieldContainer[Input]
    positions: _containers.ScalarMap[str, int]
    create_time: _timestamp_pb2.Timestamp
    update_time: _timestamp_pb2.Timestamp
    fingerprints: _containers.ScalarMap[str, str]
    origins: _containers.RepeatedCompositeFieldContainer[Origin]
    gaps: _containers.RepeatedCompositeFieldContainer[Gap]
    fitted_options: Options
    frozen: bool
    response_levels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model_id: _Optional[str] = ..., uid: _Optional[str] = ..., spec: _Optional[_Union[ModelSpec, _Mapping]] = ..., version: _Optional[int] = ..., rows: _Optional[int] = ..., skipped_rows: _Optional[int] = ..., groups: _Optional[int] = ..., parts: _Optional[int] = ..., bytes: _Optional[int] = ..., inputs: _Optional[_Iterable[_Union[Input, _Mapping]]] = ..., positions: _Optional[_Mapping[str, int]] = ..., create_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., update_time: _Optional[_Union[_timestamp_pb2.Timestamp, _Mapping]] = ..., fingerprints: _Optional[_Mapping[str, str]] = ..., origins: _Optional[_Iterable[_Union[Origin, _Mapping]]] = ..., gaps: _Optional[_Iterable[_Union[Gap, _Mapping]]] = ..., fitted_options: _Optional[_Union[Options, _Mapping]] = ..., frozen: bool = ..., response_levels: _Optional[_Iterable[str]] = ...) -> None: ...

class Gap(_message.Message):
    __slots__ = ("source", "first", "end")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    source: str
    first: int
    end: int
    def __init__(self, source: _Optional[str] = ..., first: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...

class Origin(_message.Message):
    __slots__ = ("fingerprint", "name")
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    fingerprint: str
    name: str
    def __init__(self, fingerprint: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class Input(_message.Message):
    __slots__ = ("name", "type", "predictor", "keys_by_value")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    PREDICTOR_FIELD_NUMBER: _ClassVar[int]
    KEYS_BY_VALUE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: InputType
    predictor: bool
    keys_by_value: bool
    def __init__(self, name: _Optional[str] = ..., type: _Optional[_Union[InputType, str]] = ..., predictor: bool = ..., keys_by_value: bool = ...) -> None: ...

class Position(_message.Message):
    __slots__ = ("source", "first", "end", "fingerprint")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    FIRST_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    source: str
    first: int
    end: int
    fingerprint: str
    def __init__(self, source: _Optional[str] = ..., first: _Optional[int] = ..., end: _Optional[int] = ..., fingerprint: _Optional[str] = ...) -> None: ...
