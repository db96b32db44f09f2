package com.example.gramian.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * What the Python package asks of the private server on a Spark driver. No other
 * server has it, and it may change with any release: call gramian.spark.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class SparkServiceGrpc {

  private SparkServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "gramian.v1.SparkService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.FitPartitionsRequest,
      com.example.gramian.v1.FitPartitionsResponse> getFitPartitionsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "FitPartitions",
      requestType = com.example.gramian.v1.FitPartitionsRequest.class,
      responseType = com.example.gramian.v1.FitPartitionsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.FitPartitionsRequest,
      com.example.gramian.v1.FitPartitionsResponse> getFitPartitionsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.FitPartitionsRequest, com.example.gramian.v1.FitPartitionsResponse> getFitPartitionsMethod;
    if ((getFitPartitionsMethod = SparkServiceGrpc.getFitPartitionsMethod) == null) {
      synchronized (SparkServiceGrpc.class) {
        if ((getFitPartitionsMethod = SparkServiceGrpc.getFitPartitionsMethod) == null) {
          SparkServiceGrpc.getFitPartitionsMethod = getFitPartitionsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.FitPartitionsRequest, com.example.gramian.v1.FitPartitionsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "FitPartitions"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitPartitionsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitPartitionsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new SparkServiceMethodDescriptorSupplier("FitPartitions"))
              .build();
        }
      }
    }
    return getFitPartitionsMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static SparkServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<SparkServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<SparkServiceStub>() {
        @java.lang.Override
        public SparkServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new SparkServiceStub(channel, callOptions);
        }
      };
    return SparkServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static SparkServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<SparkServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<SparkServiceBlockingV2Stub>() {
        @java.lang.Override
        public SparkServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new SparkServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return SparkServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static SparkServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<SparkServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<SparkServiceBlockingStub>() {
        @java.lang.Override
        public SparkServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new SparkServiceBlockingStub(channel, callOptions);
        }
      };
    return SparkServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static SparkServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<SparkServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<SparkServiceFutureStub>() {
        @java.lang.Override
        public SparkServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new SparkServiceFutureStub(channel, callOptions);
        }
      };
    return SparkServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * Fits rows that stay in their partitions, and stores the model. The server
     * sends tasks, the caller sends their answers, and so on until the server ends the call.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.example.gramian.v1.FitPartitionsRequest> fitPartitions(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitPartitionsResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getFitPartitionsMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service SparkService.
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public static abstract class SparkServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return SparkServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service SparkService.
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public static final class SparkServiceStub
      extends io.grpc.stub.AbstractAsyncStub<SparkServiceStub> {
    private SparkServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected SparkServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new SparkServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits rows that stay in their partitions, and stores the model. The server
     * sends tasks, the caller sends their answers, and so on until the server ends the call.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.example.gramian.v1.FitPartitionsRequest> fitPartitions(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitPartitionsResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getFitPartitionsMethod(), getCallOptions()), responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service SparkService.
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public static final class SparkServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<SparkServiceBlockingV2Stub> {
    private SparkServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected SparkServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new SparkServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits rows that stay in their partitions, and stores the model. The server
     * sends tasks, the caller sends their answers, and so on until the server ends the call.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.example.gramian.v1.FitPartitionsRequest, com.example.gramian.v1.FitPartitionsResponse>
        fitPartitions() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getFitPartitionsMethod(), getCallOptions());
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service SparkService.
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public static final class SparkServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<SparkServiceBlockingStub> {
    private SparkServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected SparkServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new SparkServiceBlockingStub(channel, callOptions);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service SparkService.
   * <pre>
   * What the Python package asks of the private server on a Spark driver. No other
   * server has it, and it may change with any release: call gramian.spark.
   * </pre>
   */
  public static final class SparkServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<SparkServiceFutureStub> {
    private SparkServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected SparkServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new SparkServiceFutureStub(channel, callOptions);
    }
  }

  private static final int METHODID_FIT_PARTITIONS = 0;

  private static final class MethodHandlers<Req, Resp> implements
      io.grpc.stub.ServerCalls.UnaryMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ServerStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.ClientStreamingMethod<Req, Resp>,
      io.grpc.stub.ServerCalls.BidiStreamingMethod<Req, Resp> {
    private final AsyncService serviceImpl;
    private final int methodId;

    MethodHandlers(AsyncService serviceImpl, int methodId) {
      this.serviceImpl = serviceImpl;
      this.methodId = methodId;
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public void invoke(Req request, io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        default:
          throw new AssertionError();
      }
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public io.grpc.stub.StreamObserver<Req> invoke(
        io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_FIT_PARTITIONS:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.fitPartitions(
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.FitPartitionsResponse>) responseObserver);
        default:
          throw new AssertionError();
      }
    }
  }

  public static final io.grpc.ServerServiceDefinition bindService(AsyncService service) {
    return io.grpc.ServerServiceDefinition.builder(getServiceDescriptor())
        .addMethod(
          getFitPartitionsMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.FitPartitionsRequest,
              com.example.gramian.v1.FitPartitionsResponse>(
                service, METHODID_FIT_PARTITIONS)))
        .build();
  }

  private static abstract class SparkServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    SparkServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return com.example.gramian.v1.Spark.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("SparkService");
    }
  }

  private static final class SparkServiceFileDescriptorSupplier
      extends SparkServiceBaseDescriptorSupplier {
    SparkServiceFileDescriptorSupplier() {}
  }

  private static final class SparkServiceMethodDescriptorSupplier
      extends SparkServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    SparkServiceMethodDescriptorSupplier(java.lang.String methodName) {
      this.methodName = methodName;
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.MethodDescriptor getMethodDescriptor() {
      return getServiceDescriptor().findMethodByName(methodName);
    }
  }

  private static volatile io.grpc.ServiceDescriptor serviceDescriptor;

  public static io.grpc.ServiceDescriptor getServiceDescriptor() {
    io.grpc.ServiceDescriptor result = serviceDescriptor;
    if (result == null) {
      synchronized (SparkServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new SparkServiceFileDescriptorSupplier())
              .addMethod(getFitPartitionsMethod())
              .build();
        }
      }
    }
    return result;
  }
}
