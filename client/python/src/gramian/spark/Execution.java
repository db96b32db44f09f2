package gramian.spark;

import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.execution.QueryExecution;
import org.apache.spark.sql.execution.SQLExecution;
import scala.Option;
import scala.runtime.AbstractFunction0;

/**
 * Makes all of a fit's jobs one action on its frame, so that they have the session's settings, jars and tags. Spark
 * keeps those in the thread that is inside the action, so this one stays there between the calls from Python.
 */
final class Execution extends Thread {
  private static final Runnable END = new Thread();

  private final QueryExecution query;
  private final SparkContext context;
  private final String tag = "gramian-" + UUID.randomUUID();
  private final LinkedBlockingQueue<Runnable> steps = new LinkedBlockingQueue<Runnable>();
  private final CompletableFuture<Object> entered = new CompletableFuture<Object>();

  Execution(QueryExecution query) {
    super("gramian-fit");
    this.query = query;
    context = query.sparkSession().sparkContext();
    setDaemon(true);
  }

  @Override
  public void run() {
    try {
      context.addJobTag(tag);
      SQLExecution.withNewExecutionId(query, Option.apply((Object) "gramian"), new AbstractFunction0<Object>() {
        @Override
        public Object apply() {
          return takeSteps();
        }
      });
    } catch (Throwable e) {
      entered.completeExceptionally(e);
    }
  }

  Object takeSteps() {
    entered.complete(this);
    try {
      for (Runnable step = (Runnable) steps.take(); step != END; step = (Runnable) steps.take()) {
        step.run();
      }
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
    return this;
  }

  /** Runs a step inside the action, and throws what that throws. */
  Object call(Callable<Object> step) throws Throwable {
    FutureTask<Object> result = new FutureTask<Object>(step);
    try {
      entered.get();
      steps.add(result);
      return result.get();
    } catch (ExecutionException e) {
      throw e.getCause();
    }
  }

  /** Cancels any job that Python has walked away from, and then ends the action with a last step. */
  void end(Runnable last) {
    steps.add(last);
    steps.add(END);
    if (!context.isStopped()) {
      context.cancelJobsWithTag(tag);
    }
  }
}
