"""Carries tasks from the driver's server to Spark, and their answers back."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from pyspark.sql import DataFrame

from gramian._connection import Stream
from gramian._data._source import MESSAGE_BYTES, Table
from gramian._errors import Error, FailedPrecondition, relocate
from gramian._model import Model
from gramian._plan import Plan
from gramian.spark._columns import for_blocks, without_rows
from gramian.spark._jvm import encrypts_files, partitions_of, wave_bytes
from gramian.v1.spark_pb2 import FitPartitionsRequest, FitPartitionsResponse

_ATTEMPTS = 3


def fit_partitions(df: DataFrame, plan: Plan, model: Model, settings: FitPartitionsRequest) -> None:
    """Makes a new model on a private server. It starts again if Spark computes a lost partition with other rows."""
    settings.model_id = model.id
    settings.spec.CopyFrom(plan.spec)
    columns = Table.of(without_rows(df, plan.inputs), plan.reading).whole()
    rows = for_blocks(df, plan.inputs)
    settings.wave_bytes = wave_bytes(df)
    # Kept blocks are not encrypted, so where Spark's own files are, each pass computes the rows again.
    may_keep = not encrypts_files(df)
    for _ in range(_ATTEMPTS):
        with (
            tempfile.TemporaryDirectory(prefix="gramian-") as folder,
            partitions_of(rows) as partitions,
            model.connection.stream("FitPartitions", "/gramian.v1.SparkService/") as stream,
        ):
            settings.partitions = partitions.count()
            stream.send(columns.request(settings))
            wave = Path(folder, "wave")  # Py4J would send it as text, in several copies
            for keep in _receive_waves(stream, wave):
                if not partitions.run(str(wave), keep and may_keep):
                    break
                _send_answers(stream, wave)
            else:
                return
    raise FailedPrecondition(
        "a partition had other rows each time that Spark computed it; write the frame out, or checkpoint it, first",
        "ROWS_DIFFER",
    )


def _receive_waves(stream: Stream, wave: Path) -> Iterator[bool]:
    """Puts each one's tasks in a file, and then says whether later ones will need the rows."""
    try:
        for data in iter(stream.receive, None):
            reply = FitPartitionsResponse.FromString(data)
            with wave.open("ab") as tasks:
                tasks.write(reply.tasks)
            if not reply.more:
                yield reply.keep
    except Error as error:
        if error.batch is not None:
            relocate(error, error.batch, 0, "partition")
        raise


def _send_answers(stream: Stream, wave: Path) -> None:
    with wave.open("rb") as answers:
        while piece := answers.read(MESSAGE_BYTES):
            stream.send(FitPartitionsRequest(answers=piece).SerializeToString())
    wave.unlink()
