"""Puts the Java beside this file into Spark's JVMs.

Spark's own compiler builds it, so users need no JDK and no jar, and it is linked against the Spark that they run.
"""

import contextlib
import sys
import threading
import weakref
import zipfile
from collections.abc import Iterator
from importlib import resources
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame

_SOURCES = ("Blocks", "Execution", "Held", "Partitions", "Round", "Worker")


class _Compiled(NamedTuple):
    partitions: Any  # the class
    classes: dict[str, bytes]


# Once for a JVM, which outlives its contexts: Py4J takes two classes of one name for the same.
_compiled: "weakref.WeakKeyDictionary[Any, _Compiled]" = weakref.WeakKeyDictionary()
_compiling = threading.Lock()


@contextlib.contextmanager
def partitions_of(df: DataFrame) -> Iterator[Any]:
    """Gives a Partitions.java."""
    context: Any = df.sparkSession.sparkContext
    jar = Path(context._temp_dir, "gramian.jar")
    with _compiling:
        if context._gateway not in _compiled:
            _compiled[context._gateway] = _compile(context)
        compiled = _compiled[context._gateway]
        if not jar.exists():
            with zipfile.ZipFile(jar, "w") as archive:
                for name, code in compiled.classes.items():
                    archive.writestr(name, code)
            context._jsc.addJar(jar.as_uri())
    partitions = compiled.partitions.newInstance()
    try:
        partitions.open(df._jdf.queryExecution(), sys.executable if context._jsc.isLocal() else context.pythonExec)
        yield partitions
    finally:
        partitions.close()


def wave_bytes(df: DataFrame) -> int:
    """What the driver's JVM can take of one job's tasks and answers."""
    context: Any = df.sparkSession.sparkContext
    heap: int = context._jvm.java.lang.Runtime.getRuntime().maxMemory()
    results: int = context._jsc.getConf().getSizeAsBytes("spark.driver.maxResultSize", "1g")
    return min(heap // 8, (results or heap) // 2)


def encrypts_files(df: DataFrame) -> bool:
    context: Any = df.sparkSession.sparkContext
    return bool(context._jsc.getConf().getBoolean("spark.io.encryption.enabled", False))


def _compile(context: Any) -> _Compiled:
    jvm, here = context._jvm, resources.files("gramian.spark")
    sources, classes = jvm.org.codehaus.commons.compiler.util.resource.MapResourceFinder(), jvm.java.util.HashMap()
    for name in _SOURCES:
        sources.addResource(f"gramian/spark/{name}.java", (here / f"{name}.java").read_bytes())
    loader = jvm.org.codehaus.janino.CachingJavaSourceClassLoader(
        context._jsc.getClass().getClassLoader(),
        sources,
        "UTF-8",
        jvm.org.codehaus.commons.compiler.util.resource.MapResourceFinder(),
        jvm.org.codehaus.commons.compiler.util.resource.MapResourceCreator(classes),
    )
    partitions = loader.loadClass("gramian.spark.Partitions")
    return _Compiled(partitions, {name: bytes(classes[name]) for name in list(classes)})
