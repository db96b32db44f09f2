"""Puts the Java beside this file into Spark's JVMs.

Spark's own compiler builds it, so users need no JDK and no jar, and it is linked against the Spark that they run.
"""

import threading
import weakref
import zipfile
from importlib import resources
from pathlib import Path
from typing import Any

from pyspark import SparkContext
from pyspark.sql import DataFrame

_SOURCES = ("Blocks", "Held", "Partitions", "Round", "Worker")

_compiled: "weakref.WeakKeyDictionary[SparkContext, Any]" = weakref.WeakKeyDictionary()
_compiling = threading.Lock()


def partitions_of(df: DataFrame) -> Any:
    """Returns a Partitions.java."""
    context: Any = df.sparkSession.sparkContext
    with _compiling:
        if context not in _compiled:
            _compiled[context] = _compile(context)
    partitions = _compiled[context].newInstance()
    partitions.open(df._jdf.queryExecution(), context.pythonExec)
    return partitions


def wave_bytes(df: DataFrame) -> int:
    """What the driver's JVM can take of one job's tasks and answers."""
    context: Any = df.sparkSession.sparkContext
    heap: int = context._jvm.java.lang.Runtime.getRuntime().maxMemory()
    results: int = context._jsc.getConf().getSizeAsBytes("spark.driver.maxResultSize", "1g")
    return min(heap // 8, (results or heap) // 2)


def encrypts_files(df: DataFrame) -> bool:
    context: Any = df.sparkSession.sparkContext
    return bool(context._jsc.getConf().getBoolean("spark.io.encryption.enabled", False))


def _compile(context: Any) -> Any:
    """Returns the class Partitions."""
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
    jar = Path(context._temp_dir, "gramian.jar")
    with zipfile.ZipFile(jar, "w") as archive:
        for name in list(classes):
            archive.writestr(name, bytes(classes[name]))
    context._jsc.addJar(jar.as_uri())
    return partitions
