from gramian.v1 import model_pb2 as _model_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REASON_UNSPECIFIED: _ClassVar[Reason]
    REASON_MISSING_VALUE: _ClassVar[Reason]
    REASON_UNSEEN_LEVEL: _ClassVar[Reason]
    REASON_NOT_ESTIMABLE: _ClassVar[Reason]
    REASON_UNKNOWN_GROUP: _ClassVar[Reason]
    REASON_INVALID_VALUE: _ClassVar[Reason]
    REASON_NOT_FITTED: _ClassVar[Reason]
REASON_UNSPECIFIED: Reason
REASON_MISSING_VALUE: Reason
REASON_UNSEEN_LEVEL: Reason
REASON_NOT_ESTIMABLE: Reason
REASON_UNKNOWN_GROUP: Reason
REASON_INVALID_VALUE: Reason
REASON_NOT_FITTED: Reason

class Summary(_message.Message):
    __slots__ = ("group", "coefficients", "rows", "skipped_rows", "rank", "residual_df", "sigma", "r_squared", "adjusted_r_squared", "f_statistic", "f_p_value", "log_likelihood", "aic", "bic", "condition_number", "anova", "contrasts", "notes", "formula", "f_df", "skipped_by_column", "span", "effective_rows", "ridge", "covariance_matrix", "eigenvalues", "cross_validation_error", "folds", "within_r_squared", "partitions", "covariance", "tests", "step", "forecast", "loss", "loss_parameter", "iterations", "deviance", "null_deviance", "effects", "clusters", "first_stages", "lags", "lasso", "lasso_path", "driscoll_kraay", "scalings", "separated_rows", "dispersion", "marginal_effects", "instrument_tests", "random_effects", "smooths", "reml_criterion", "partial_effects", "null_reml_criterion", "pseudo_r_squared", "response_mean", "response_squares")
    class SkippedByColumnEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    GROUP_FIELD_NUMBER: _ClassVar[int]
    COEFFICIENTS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_ROWS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    RESIDUAL_DF_FIELD_NUMBER: _ClassVar[int]
    SIGMA_FIELD_NUMBER: _ClassVar[int]
    R_SQUARED_FIELD_NUMBER: _ClassVar[int]
    ADJUSTED_R_SQUARED_FIELD_NUMBER: _ClassVar[int]
    F_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    F_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    LOG_LIKELIHOOD_FIELD_NUMBER: _ClassVar[int]
    AIC_FIELD_NUMBER: _ClassVar[int]
    BIC_FIELD_NUMBER: _ClassVar[int]
    CONDITION_NUMBER_FIELD_NUMBER: _ClassVar[int]
    ANOVA_FIELD_NUMBER: _ClassVar[int]
    CONTRASTS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FORMULA_FIELD_NUMBER: _ClassVar[int]
    F_DF_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_BY_COLUMN_FIELD_NUMBER: _ClassVar[int]
    SPAN_FIELD_NUMBER: _ClassVar[int]
    EFFECTIVE_ROWS_FIELD_NUMBER: _ClassVar[int]
    RIDGE_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_MATRIX_FIELD_NUMBER: _ClassVar[int]
    EIGENVALUES_FIELD_NUMBER: _ClassVar[int]
    CROSS_VALIDATION_ERROR_FIELD_NUMBER: _ClassVar[int]
    FOLDS_FIELD_NUMBER: _ClassVar[int]
    WITHIN_R_SQUARED_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    TESTS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    FORECAST_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    LOSS_PARAMETER_FIELD_NUMBER: _ClassVar[int]
    ITERATIONS_FIELD_NUMBER: _ClassVar[int]
    DEVIANCE_FIELD_NUMBER: _ClassVar[int]
    NULL_DEVIANCE_FIELD_NUMBER: _ClassVar[int]
    EFFECTS_FIELD_NUMBER: _ClassVar[int]
    CLUSTERS_FIELD_NUMBER: _ClassVar[int]
    FIRST_STAGES_FIELD_NUMBER: _ClassVar[int]
    LAGS_FIELD_NUMBER: _ClassVar[int]
    LASSO_FIELD_NUMBER: _ClassVar[int]
    LASSO_PATH_FIELD_NUMBER: _ClassVar[int]
    DRISCOLL_KRAAY_FIELD_NUMBER: _ClassVar[int]
    SCALINGS_FIELD_NUMBER: _ClassVar[int]
    SEPARATED_ROWS_FIELD_NUMBER: _ClassVar[int]
    DISPERSION_FIELD_NUMBER: _ClassVar[int]
    MARGINAL_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    INSTRUMENT_TESTS_FIELD_NUMBER: _ClassVar[int]
    RANDOM_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    SMOOTHS_FIELD_NUMBER: _ClassVar[int]
    REML_CRITERION_FIELD_NUMBER: _ClassVar[int]
    PARTIAL_EFFECTS_FIELD_NUMBER: _ClassVar[int]
    NULL_REML_CRITERION_FIELD_NUMBER: _ClassVar[int]
    PSEUDO_R_SQUARED_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_MEAN_FIELD_NUMBER: _ClassVar[int]
    RESPONSE_SQUARES_FIELD_NUMBER: _ClassVar[int]
    group: _containers.RepeatedScalarFieldContainer[str]
    coefficients: _containers.RepeatedCompositeFieldContainer[Coefficient]
    rows: int
    skipped_rows: int
    rank: int
    residual_df: float
    sigma: float
    r_squared: float
    adjusted_r_squared: float
    f_statistic: float
    f_p_value: float
    log_likelihood: float
    aic: float
    bic: float
    condition_number: float
    anova: _containers.RepeatedCompositeFieldContainer[AnovaRow]
    contrasts: _containers.RepeatedCompositeFieldContainer[Coefficient]
    notes: _containers.RepeatedCompositeFieldContainer[Note]
    formula: str
    f_df: int
    skipped_by_column: _containers.ScalarMap[str, int]
    span: Span
    effective_rows: float
    ridge: float
    covariance_matrix: _containers.RepeatedScalarFieldContainer[float]
    eigenvalues: _containers.RepeatedScalarFieldContainer[float]
    cross_validation_error: float
    folds: int
    within_r_squared: float
    partitions: int
    covariance: _model_pb2.Covariance
    tests: _containers.RepeatedCompositeFieldContainer[TestResult]
    step: Span
    forecast: Forecast
    loss: _model_pb2.Loss
    loss_parameter: float
    iterations: int
    deviance: float
    null_deviance: float
    effects: _containers.RepeatedCompositeFieldContainer[LevelCount]
    clusters: _containers.RepeatedCompositeFieldContainer[LevelCount]
    first_stages: _containers.RepeatedCompositeFieldContainer[FirstStage]
    lags: int
    lasso: float
    lasso_path: _containers.RepeatedCompositeFieldContainer[PathPoint]
    driscoll_kraay: bool
    scalings: _containers.RepeatedCompositeFieldContainer[Scaling]
    separated_rows: int
    dispersion: float
    marginal_effects: _containers.RepeatedCompositeFieldContainer[Coefficient]
    instrument_tests: InstrumentTests
    random_effects: _containers.RepeatedCompositeFieldContainer[RandomEffect]
    smooths: _containers.RepeatedCompositeFieldContainer[Smooth]
    reml_criterion: float
    partial_effects: _containers.RepeatedCompositeFieldContainer[PartialEffect]
    null_reml_criterion: float
    pseudo_r_squared: float
    response_mean: float
    response_squares: float
    def __init__(self, group: _Optional[_Iterable[str]] = ..., coefficients: _Optional[_Iterable[_Union[Coefficient, _Mapping]]] = ..., rows: _Optional[int] = ..., skipped_rows: _Optional[int] = ..., rank: _Optional[int] = ..., residual_df: _Optional[float] = ..., sigma: _Optional[float] = ..., r_squared: _Optional[float] = ..., adjusted_r_squared: _Optional[float] = ..., f_statistic: _Optional[float] = ..., f_p_value: _Optional[float] = ..., log_likelihood: _Optional[float] = ..., aic: _Optional[float] = ..., bic: _Optional[float] = ..., condition_number: _Optional[float] = ..., anova: _Optional[_Iterable[_Union[AnovaRow, _Mapping]]] = ..., contrasts: _Optional[_Iterable[_Union[Coefficient, _Mapping]]] = ..., notes: _Optional[_Iterable[_Union[Note, _Mapping]]] = ..., formula: _Optional[str] = ..., f_df: _Optional[int] = ..., skipped_by_column: _Optional[_Mapping[str, int]] = ..., span: _Optional[_Union[Span, _Mapping]] = ..., effective_rows: _Optional[float] = ..., ridge: _Optional[float] = ..., covariance_matrix: _Optional[_Iterable[float]] = ..., eigenvalues: _Optional[_Iterable[float]] = ..., cross_validation_error: _Optional[float] = ..., folds: _Optional[int] = ..., within_r_squared: _Optional[float] = ..., partitions: _Optional[int] = ..., covariance: _Optional[_Union[_model_pb2.Covariance, str]] = ..., tests: _Optional[_Iterable[_Union[TestResult, _Mapping]]] = ..., step: _Optional[_Union[Span, _Mapping]] = ..., forecast: _Optional[_Union[Forecast, _Mapping]] = ..., loss: _Optional[_Union[_model_pb2.Loss, str]] = ..., loss_parameter: _Optional[float] = ..., iterations: _Optional[int] = ..., deviance: _Optional[float] = ..., null_deviance: _Optional[float] = ..., effects: _Optional[_Iterable[_Union[LevelCount, _Mapping]]] = ..., clusters: _Optional[_Iterable[_Union[LevelCount, _Mapping]]] = ..., first_stages: _Optional[_Iterable[_Union[FirstStage, _Mapping]]] = ..., lags: _Optional[int] = ..., lasso: _Optional[float] = ..., lasso_path: _Optional[_Iterable[_Union[PathPoint, _Mapping]]] = ..., driscoll_kraay: bool = ..., scalings: _Optional[_Iterable[_Union[Scaling, _Mapping]]] = ..., separated_rows: _Optional[int] = ..., dispersion: _Optional[float] = ..., marginal_effects: _Optional[_Iterable[_Union[Coefficient, _Mapping]]] = ..., instrument_tests: _Optional[_Union[InstrumentTests, _Mapping]] = ..., random_effects: _Optional[_Iterable[_Union[RandomEffect, _Mapping]]] = ..., smooths: _Optional[_Iterable[_Union[Smooth, _Mapping]]] = ..., reml_criterion: _Optional[float] = ..., partial_effects: _Optional[_Iterable[_Union[PartialEffect, _Mapping]]] = ..., null_reml_criterion: _Optional[float] = ..., pseudo_r_squared: _Optional[float] = ..., response_mean: _Optional[float] = ..., response_squares: _Optional[float] = ...) -> None: ...

class RandomEffect(_message.Message):
    __slots__ = ("name", "levels", "terms", "std_devs", "correlations")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    STD_DEVS_FIELD_NUMBER: _ClassVar[int]
    CORRELATIONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    levels: int
    terms: _containers.RepeatedScalarFieldContainer[str]
    std_devs: _containers.RepeatedScalarFieldContainer[float]
    correlations: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, name: _Optional[str] = ..., levels: _Optional[int] = ..., terms: _Optional[_Iterable[str]] = ..., std_devs: _Optional[_Iterable[float]] = ..., correlations: _Optional[_Iterable[float]] = ...) -> None: ...

class Smooth(_message.Message):
    __slots__ = ("term", "edf", "max_df", "reference_df", "f_statistic", "p_value")
    TERM_FIELD_NUMBER: _ClassVar[int]
    EDF_FIELD_NUMBER: _ClassVar[int]
    MAX_DF_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_DF_FIELD_NUMBER: _ClassVar[int]
    F_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    term: str
    edf: float
    max_df: int
    reference_df: float
    f_statistic: float
    p_value: float
    def __init__(self, term: _Optional[str] = ..., edf: _Optional[float] = ..., max_df: _Optional[int] = ..., reference_df: _Optional[float] = ..., f_statistic: _Optional[float] = ..., p_value: _Optional[float] = ...) -> None: ...

class PartialEffect(_message.Message):
    __slots__ = ("terms", "input", "level", "datetime", "periodic", "inputs", "values", "lower", "upper")
    TERMS_FIELD_NUMBER: _ClassVar[int]
    INPUT_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    DATETIME_FIELD_NUMBER: _ClassVar[int]
    PERIODIC_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    terms: str
    input: str
    level: str
    datetime: bool
    periodic: bool
    inputs: _containers.RepeatedScalarFieldContainer[float]
    values: _containers.RepeatedScalarFieldContainer[float]
    lower: _containers.RepeatedScalarFieldContainer[float]
    upper: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, terms: _Optional[str] = ..., input: _Optional[str] = ..., level: _Optional[str] = ..., datetime: bool = ..., periodic: bool = ..., inputs: _Optional[_Iterable[float]] = ..., values: _Optional[_Iterable[float]] = ..., lower: _Optional[_Iterable[float]] = ..., upper: _Optional[_Iterable[float]] = ...) -> None: ...

class InstrumentTests(_message.Message):
    __slots__ = ("sargan", "sargan_p_value", "wu_hausman", "wu_hausman_p_value", "cragg_donald")
    SARGAN_FIELD_NUMBER: _ClassVar[int]
    SARGAN_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    WU_HAUSMAN_FIELD_NUMBER: _ClassVar[int]
    WU_HAUSMAN_P_VALUE_FIELD_NUMBER: _ClassVar[int]
    CRAGG_DONALD_FIELD_NUMBER: _ClassVar[int]
    sargan: float
    sargan_p_value: float
    wu_hausman: float
    wu_hausman_p_value: float
    cragg_donald: float
    def __init__(self, sargan: _Optional[float] = ..., sargan_p_value: _Optional[float] = ..., wu_hausman: _Optional[float] = ..., wu_hausman_p_value: _Optional[float] = ..., cragg_donald: _Optional[float] = ...) -> None: ...

class Scaling(_message.Message):
    __slots__ = ("variable", "center", "scale")
    VARIABLE_FIELD_NUMBER: _ClassVar[int]
    CENTER_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    variable: str
    center: float
    scale: float
    def __init__(self, variable: _Optional[str] = ..., center: _Optional[float] = ..., scale: _Optional[float] = ...) -> None: ...

class LevelCount(_message.Message):
    __slots__ = ("name", "levels", "singletons")
    NAME_FIELD_NUMBER: _ClassVar[int]
    LEVELS_FIELD_NUMBER: _ClassVar[int]
    SINGLETONS_FIELD_NUMBER: _ClassVar[int]
    name: str
    levels: int
    singletons: int
    def __init__(self, name: _Optional[str] = ..., levels: _Optional[int] = ..., singletons: _Optional[int] = ...) -> None: ...

class FirstStage(_message.Message):
    __slots__ = ("term", "f_statistic", "p_value", "df")
    TERM_FIELD_NUMBER: _ClassVar[int]
    F_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    DF_FIELD_NUMBER: _ClassVar[int]
    term: str
    f_statistic: float
    p_value: float
    df: int
    def __init__(self, term: _Optional[str] = ..., f_statistic: _Optional[float] = ..., p_value: _Optional[float] = ..., df: _Optional[int] = ...) -> None: ...

class PathPoint(_message.Message):
    __slots__ = ("penalty", "cross_validation_error", "std_error")
    PENALTY_FIELD_NUMBER: _ClassVar[int]
    CROSS_VALIDATION_ERROR_FIELD_NUMBER: _ClassVar[int]
    STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    penalty: float
    cross_validation_error: float
    std_error: float
    def __init__(self, penalty: _Optional[float] = ..., cross_validation_error: _Optional[float] = ..., std_error: _Optional[float] = ...) -> None: ...

class Forecast(_message.Message):
    __slots__ = ("rows", "bias", "rmse")
    ROWS_FIELD_NUMBER: _ClassVar[int]
    BIAS_FIELD_NUMBER: _ClassVar[int]
    RMSE_FIELD_NUMBER: _ClassVar[int]
    rows: int
    bias: float
    rmse: float
    def __init__(self, rows: _Optional[int] = ..., bias: _Optional[float] = ..., rmse: _Optional[float] = ...) -> None: ...

class TestResult(_message.Message):
    __slots__ = ("name", "df", "f_statistic", "p_value", "denominator_df")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DF_FIELD_NUMBER: _ClassVar[int]
    F_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    DENOMINATOR_DF_FIELD_NUMBER: _ClassVar[int]
    name: str
    df: int
    f_statistic: float
    p_value: float
    denominator_df: float
    def __init__(self, name: _Optional[str] = ..., df: _Optional[int] = ..., f_statistic: _Optional[float] = ..., p_value: _Optional[float] = ..., denominator_df: _Optional[float] = ...) -> None: ...

class Coefficient(_message.Message):
    __slots__ = ("name", "estimate", "std_error", "t_value", "p_value", "lower", "upper", "aliased", "variance_inflation", "df")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    STD_ERROR_FIELD_NUMBER: _ClassVar[int]
    T_VALUE_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    LOWER_FIELD_NUMBER: _ClassVar[int]
    UPPER_FIELD_NUMBER: _ClassVar[int]
    ALIASED_FIELD_NUMBER: _ClassVar[int]
    VARIANCE_INFLATION_FIELD_NUMBER: _ClassVar[int]
    DF_FIELD_NUMBER: _ClassVar[int]
    name: str
    estimate: float
    std_error: float
    t_value: float
    p_value: float
    lower: float
    upper: float
    aliased: bool
    variance_inflation: float
    df: float
    def __init__(self, name: _Optional[str] = ..., estimate: _Optional[float] = ..., std_error: _Optional[float] = ..., t_value: _Optional[float] = ..., p_value: _Optional[float] = ..., lower: _Optional[float] = ..., upper: _Optional[float] = ..., aliased: bool = ..., variance_inflation: _Optional[float] = ..., df: _Optional[float] = ...) -> None: ...

class AnovaRow(_message.Message):
    __slots__ = ("term", "df", "sum_of_squares", "f_statistic", "p_value", "deviance")
    TERM_FIELD_NUMBER: _ClassVar[int]
    DF_FIELD_NUMBER: _ClassVar[int]
    SUM_OF_SQUARES_FIELD_NUMBER: _ClassVar[int]
    F_STATISTIC_FIELD_NUMBER: _ClassVar[int]
    P_VALUE_FIELD_NUMBER: _ClassVar[int]
    DEVIANCE_FIELD_NUMBER: _ClassVar[int]
    term: str
    df: int
    sum_of_squares: float
    f_statistic: float
    p_value: float
    deviance: float
    def __init__(self, term: _Optional[str] = ..., df: _Optional[int] = ..., sum_of_squares: _Optional[float] = ..., f_statistic: _Optional[float] = ..., p_value: _Optional[float] = ..., deviance: _Optional[float] = ...) -> None: ...

class Note(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: str
    message: str
    def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Span(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ("row", "reason", "message")
    ROW_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    row: int
    reason: Reason
    message: str
    def __init__(self, row: _Optional[int] = ..., reason: _Optional[_Union[Reason, str]] = ..., message: _Optional[str] = ...) -> None: ...
