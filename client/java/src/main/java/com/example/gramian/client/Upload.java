package com.example.gramian.client;

import com.example.gramian.v1.FitStreamRequest;
import com.example.gramian.v1.FitStreamResponse;
import com.example.gramian.v1.RegressionServiceGrpc.RegressionServiceStub;
import io.grpc.Context;
import io.grpc.stub.ClientCallStreamObserver;
import io.grpc.stub.ClientResponseObserver;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;

/** One FitStream call, which builds each message only when the connection has room for it. */
final class Upload implements ClientResponseObserver<FitStreamRequest, FitStreamResponse> {
  private final Iterator<FitStreamRequest> requests;
  private final CompletableFuture<FitStreamResponse> result = new CompletableFuture<>();
  private ClientCallStreamObserver<FitStreamRequest> call;
  private FitStreamResponse response;
  private boolean sentAll;

  private Upload(Iterator<FitStreamRequest> requests) {
    this.requests = requests;
  }

  static FitStreamResponse run(RegressionServiceStub stub, Iterator<FitStreamRequest> requests) {
    Upload upload = new Upload(requests);
    // Leaving early cancels the call: completing it would commit the rows sent so far.
    try (Context.CancellableContext context = Context.current().withCancellation()) {
      context.run(() -> stub.fitStream(upload));
      return upload.result.get();
    } catch (ExecutionException e) {
      throw GramianException.from(e.getCause());
    } catch (InterruptedException e) {
      upload.result.cancel(false);
      throw GramianException.interrupted(e);
    }
  }

  @Override
  public void beforeStart(ClientCallStreamObserver<FitStreamRequest> call) {
    this.call = call;
    call.setOnReadyHandler(this::send);
  }

  private void send() {
    while (!sentAll && !result.isDone() && call.isReady()) {
      if (requests.hasNext()) {
        call.onNext(requests.next());
      } else {
        sentAll = true;
        call.onCompleted();
      }
    }
  }

  @Override
  public void onNext(FitStreamResponse response) {
    this.response = response;
  }

  @Override
  public void onError(Throwable error) {
    result.completeExceptionally(error);
  }

  @Override
  public void onCompleted() {
    result.complete(response);
  }
}
