package com.example.gramian.client;

import com.example.gramian.v1.CopyModelRequest;
import com.example.gramian.v1.CopyModelResponse;
import com.example.gramian.v1.ExportSqlRequest;
import com.example.gramian.v1.FitRequest;
import com.example.gramian.v1.FitResponse;
import com.example.gramian.v1.FitStreamRequest;
import com.example.gramian.v1.FitStreamResponse;
import com.example.gramian.v1.HistoryRequest;
import com.example.gramian.v1.LevelEffects;
import com.example.gramian.v1.ListEffectsRequest;
import com.example.gramian.v1.ListEffectsResponse;
import com.example.gramian.v1.ModelSpec;
import com.example.gramian.v1.PredictRequest;
import com.example.gramian.v1.PredictResponse;
import com.example.gramian.v1.RegressionServiceGrpc;
import com.example.gramian.v1.RegressionServiceGrpc.RegressionServiceBlockingStub;
import com.example.gramian.v1.SummarizeRequest;
import com.example.gramian.v1.SummarizeResponse;
import com.example.gramian.v1.Summary;
import com.example.gramian.v1.Table;
import com.google.protobuf.InvalidProtocolBufferException;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.Context;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * A connection to a server, made at the first call and again whenever it breaks. It is safe for
 * concurrent use. A call that fails throws {@link GramianException}.
 */
public final class GramianClient implements AutoCloseable {
  /** The settings of a client. */
  public static final class Builder {
    private static final Pattern LOCAL = Pattern.compile("unix:.*|(localhost|127(\\.\\d+){3}|\\[::1]):\\d+");

    private final String address;
    private ChannelCredentials credentials = InsecureChannelCredentials.create();
    private String token = "";
    private boolean cleartextToken;
    private Duration retryFor = Duration.ofSeconds(10);
    private int messageBytes;

    private Builder(String address) {
      this.address = address;
    }

    /** Encrypts the connection. {@code TlsChannelCredentials.create()} trusts the JVM's authorities. */
    public Builder tls(ChannelCredentials credentials) {
      this.credentials = credentials;
      return this;
    }

    /** Sends a bearer token with every call. */
    public Builder token(String token) {
      // gRPC would silently change such characters, or quote the token in its error.
      if (!token.matches("[!-~]*")) {
        throw new IllegalArgumentException("the token holds a space, a line break or a character outside ASCII");
      }
      this.token = token;
      return this;
    }

    /** Allows a token without TLS to another machine, for a mesh that encrypts the traffic itself. */
    public Builder cleartextToken() {
      cleartextToken = true;
      return this;
    }

    /** Sets how long fits and reads retry an unavailable or busy server. Default: 10 seconds. */
    public Builder retryFor(Duration retryFor) {
      this.retryFor = retryFor;
      return this;
    }

    /** Sets the size that data is cut to. Default: about 1 MB, and more for hundreds of columns. */
    public Builder messageBytes(int messageBytes) {
      this.messageBytes = messageBytes;
      return this;
    }

    /** Returns the client. Close it. */
    public GramianClient connect() {
      boolean exposed = credentials instanceof InsecureChannelCredentials && !LOCAL.matcher(address).matches();
      if (!token.isEmpty() && exposed && !cleartextToken) {
        throw new IllegalArgumentException(
            "the token would travel to " + address + " unencrypted: call tls, or cleartextToken");
      }
      // Without pings, a call to a machine that lost power waits for hours.
      ManagedChannelBuilder<?> channel = Grpc.newChannelBuilder(address, credentials)
          .maxInboundMessageSize(Integer.MAX_VALUE)
          .keepAliveTime(30, TimeUnit.SECONDS);
      if (LOCAL.matcher(address).matches()) {
        channel.proxyDetector(target -> null); // a proxy may be another machine
      }
      if (!token.isEmpty()) {
        Metadata headers = new Metadata();
        headers.put(Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
        channel.intercept(MetadataUtils.newAttachHeadersInterceptor(headers));
      }
      return new GramianClient(channel.build(), retryFor, messageBytes);
    }
  }

  private final ManagedChannel channel;
  private final Duration retryFor;
  private final int messageBytes;

  private GramianClient(ManagedChannel channel, Duration retryFor, int messageBytes) {
    this.channel = channel;
    this.retryFor = retryFor;
    this.messageBytes = messageBytes;
  }

  /** Starts the settings of a client for "host:port" or "unix:/path". */
  public static Builder to(String address) {
    return new Builder(address);
  }

  /** Fits data of any size, and stores nothing. */
  public FitResponse fit(String formula, Data data) {
    return fit(FitRequest.newBuilder().setSpec(ModelSpec.newBuilder().setFormula(formula)).build(), data);
  }

  /**
   * Fits data of any size, all or nothing, and stores the model if it has an id. The response holds
   * the first page of groups; {@link #summaries} yields them all.
   *
   * @param settings a request without a table
   */
  public FitResponse fit(FitRequest settings, Data data) {
    requireNoTable(settings.hasTable());
    FitRequest.Builder request = settings.toBuilder();
    if (!settings.getModelId().isEmpty() && settings.getBatchId().isEmpty() && !settings.hasPosition()) {
      request.setBatchId(UUID.randomUUID().toString());
    }
    if (!data.fitsOneMessage(messageBytes)) {
      return fitStream(request.build(), data);
    }
    FitRequest whole = request.setTable(data.table()).build();
    return retry(() -> stub().fit(whole), message -> 0);
  }

  /** Starts the settings of a writer that adds batches to a model. */
  public BatchWriter.Builder partialFit(String modelId) {
    return new BatchWriter.Builder(channel, messageBytes, modelId);
  }

  /** Answers every row, in order, without intervals. */
  public PredictResponse predict(String modelId, Data data) {
    return predict(PredictRequest.newBuilder().setModelId(modelId).build(), data);
  }

  /**
   * Answers every row, in order. Large data takes several calls: if the model is written meanwhile,
   * later rows see later versions, and the response names the first.
   *
   * @param settings a request without a table
   */
  public PredictResponse predict(PredictRequest settings, Data data) {
    requireNoTable(settings.hasTable());
    PredictResponse.Builder all = PredictResponse.newBuilder();
    data.cut(messageBytes).forEach(piece -> {
      PredictRequest request = settings.toBuilder().setTable(piece.table()).build();
      PredictResponse.Builder next = retry(() -> stub().predict(request), message -> piece.start()).toBuilder();
      next.getProblemsBuilderList().forEach(problem -> problem.setRow(problem.getRow() + piece.start()));
      all.mergeFrom((piece.start() == 0 ? next : next.clearVersion().clearUid()).build());
    });
    var notes = all.getNotesList().stream().distinct().toList();
    return all.clearNotes().addAllNotes(notes).build();
  }

  /** Yields each group's summary in order, under the model's default options. */
  public Stream<Summary> summaries(String modelId) {
    return summaries(SummarizeRequest.newBuilder().setModelId(modelId).build());
  }

  /** Yields each group's summary in order, fetching later pages as they are needed. */
  public Stream<Summary> summaries(SummarizeRequest request) {
    if (request.getFieldsCount() > 0) {
      throw new IllegalArgumentException("a request that has fields is answered by summaryTables");
    }
    return summaryPages(request).flatMap(page -> page.getSummariesList().stream());
  }

  /** Yields just the request's fields of the summaries, as tables with a row for each group. */
  public Stream<Table> summaryTables(SummarizeRequest request) {
    if (request.getFieldsCount() == 0) {
      throw new IllegalArgumentException("summaryTables needs a request that has fields");
    }
    return summaryPages(request).flatMap(page -> page.getTablesList().stream());
  }

  /** Yields each level of a random term or an absorbed effect in order, fetching later pages as they are needed. */
  public Stream<LevelEffects> effects(ListEffectsRequest request) {
    return pages(
            request.getPageToken(),
            token -> stub().listEffects(request.toBuilder().setPageToken(token).build()),
            ListEffectsResponse::getNextPageToken)
        .flatMap(page -> page.getLevelsList().stream());
  }

  /**
   * Shows {@code visit} each group's fit as of each of its time steps. It is retried only until the
   * first has arrived.
   */
  public void history(HistoryRequest request, Consumer<Summary> visit) {
    if (request.getFieldsCount() > 0) {
      throw new IllegalArgumentException("a request that has fields is answered by historyTables");
    }
    responses(() -> stub().history(request), response -> response.getSummariesList().forEach(visit));
  }

  /** Shows {@code visit} just the request's fields of a history, as tables with a row for each group and step. */
  public void historyTables(HistoryRequest request, Consumer<Table> visit) {
    if (request.getFieldsCount() == 0) {
      throw new IllegalArgumentException("historyTables needs a request that has fields");
    }
    responses(() -> stub().history(request), response -> response.getTablesList().forEach(visit));
  }

  /** Returns a SELECT of a table's columns and {@code prediction}, which is what {@code predict} gives. */
  public String sql(ExportSqlRequest request) {
    StringBuilder text = new StringBuilder();
    responses(() -> stub().exportSql(request), response -> text.append(response.getSql()));
    return text.toString();
  }

  /**
   * Copies a model with its batch ids and positions: a snapshot, a promotion or a rollback. It is retried
   * only with the uid or the version of the model to replace.
   */
  public CopyModelResponse copy(CopyModelRequest request) {
    if (!request.getUid().isEmpty() || request.getVersion() != 0) {
      return retry(() -> stub().copyModel(request), message -> 0);
    }
    try {
      return stub().copyModel(request);
    } catch (StatusRuntimeException e) {
      throw GramianException.from(e);
    }
  }

  /** Returns the generated stub, for the rest of the API. It neither cuts nor retries. */
  public RegressionServiceBlockingStub stub() {
    return RegressionServiceGrpc.newBlockingStub(channel);
  }

  /** Returns the channel, which carries the token, for the other kinds of stub. */
  public Channel channel() {
    return channel;
  }

  /** Ends the connection and every call on it. Close writers first. */
  @Override
  public void close() {
    channel.shutdownNow();
  }

  private Stream<SummarizeResponse> summaryPages(SummarizeRequest request) {
    return pages(
        request.getPageToken(),
        token -> stub().summarize(request.toBuilder().setPageToken(token).build()),
        SummarizeResponse::getNextPageToken);
  }

  private <T> Stream<T> pages(String firstToken, Function<String, T> fetch, Function<T, String> nextToken) {
    Function<String, T> page = token -> retry(() -> fetch.apply(token), message -> 0);
    return Stream.iterate(
        page.apply(firstToken),
        Objects::nonNull,
        last -> nextToken.apply(last).isEmpty() ? null : page.apply(nextToken.apply(last)));
  }

  /** Shows {@code visit} those of a call that reads. It is retried only until the first has arrived. */
  private <T> void responses(Supplier<Iterator<T>> call, Consumer<T> visit) {
    // If visit throws, closing the context ends the call.
    try (Context.CancellableContext context = Context.current().withCancellation()) {
      context.run(() -> {
        Iterator<T> responses = retry(() -> {
          Iterator<T> opened = call.get();
          opened.hasNext(); // waits for the first, or throws
          return opened;
        }, message -> 0);
        responses.forEachRemaining(visit);
      });
    } catch (StatusRuntimeException e) {
      throw GramianException.from(e);
    }
  }

  private FitResponse fitStream(FitRequest settings, Data data) {
    FitStreamRequest.Builder first = FitStreamRequest.newBuilder()
        .setModelId(settings.getModelId())
        .setIfExists(settings.getIfExists())
        .setBatchId(settings.getBatchId())
        .setUid(settings.getUid())
        .setOmitSummaries(settings.getOmitSummaries())
        .addAllOrigins(settings.getOriginsList())
        .setAllowRepeats(settings.getAllowRepeats());
    if (settings.hasPosition()) {
      first.setPosition(settings.getPosition());
    }
    if (settings.hasSpec()) {
      first.setSpec(settings.getSpec());
    }
    List<Integer> starts = new ArrayList<>();
    FitStreamResponse response = retry(() -> {
      starts.clear();
      Stream<FitStreamRequest> requests = data.cut(messageBytes).map(piece -> {
        starts.add(piece.start());
        return (piece.start() == 0 ? first : FitStreamRequest.newBuilder()).setTable(piece.table()).build();
      });
      return Upload.run(RegressionServiceGrpc.newStub(channel), requests.iterator());
    }, starts::get);
    try {
      return FitResponse.parseFrom(response.toByteString()); // the two match field for field
    } catch (InvalidProtocolBufferException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Makes a call that reads, or that its batch id, uid or version makes safe to repeat. */
  private <T> T retry(Supplier<T> attempt, IntUnaryOperator start) {
    Outage outage = new Outage(channel, retryFor);
    while (true) {
      try {
        return attempt.get();
      } catch (StatusRuntimeException | GramianException e) {
        outage.await(GramianException.from(e).relocate(start));
      }
    }
  }

  private static void requireNoTable(boolean hasTable) {
    if (hasTable) {
      throw new IllegalArgumentException("the rows come from the data, so the request must have no table");
    }
  }
}
