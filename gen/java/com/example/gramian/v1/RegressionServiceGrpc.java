package com.example.gramian.v1;

import static io.grpc.MethodDescriptor.generateFullMethodName;

/**
 * <pre>
 * Least-squares regression. A model is a sum over rows, so it can be fitted
 * at once, fed in batches, or merged from others, with the same answer.
 * Every error carries a google.rpc.ErrorInfo with a stable reason.
 * </pre>
 */
@io.grpc.stub.annotations.GrpcGenerated
public final class RegressionServiceGrpc {

  private RegressionServiceGrpc() {}

  public static final java.lang.String SERVICE_NAME = "gramian.v1.RegressionService";

  // Static method descriptors that strictly reflect the proto.
  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.FitRequest,
      com.example.gramian.v1.FitResponse> getFitMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Fit",
      requestType = com.example.gramian.v1.FitRequest.class,
      responseType = com.example.gramian.v1.FitResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.FitRequest,
      com.example.gramian.v1.FitResponse> getFitMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.FitRequest, com.example.gramian.v1.FitResponse> getFitMethod;
    if ((getFitMethod = RegressionServiceGrpc.getFitMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getFitMethod = RegressionServiceGrpc.getFitMethod) == null) {
          RegressionServiceGrpc.getFitMethod = getFitMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.FitRequest, com.example.gramian.v1.FitResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Fit"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("Fit"))
              .build();
        }
      }
    }
    return getFitMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.FitStreamRequest,
      com.example.gramian.v1.FitStreamResponse> getFitStreamMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "FitStream",
      requestType = com.example.gramian.v1.FitStreamRequest.class,
      responseType = com.example.gramian.v1.FitStreamResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.CLIENT_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.FitStreamRequest,
      com.example.gramian.v1.FitStreamResponse> getFitStreamMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.FitStreamRequest, com.example.gramian.v1.FitStreamResponse> getFitStreamMethod;
    if ((getFitStreamMethod = RegressionServiceGrpc.getFitStreamMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getFitStreamMethod = RegressionServiceGrpc.getFitStreamMethod) == null) {
          RegressionServiceGrpc.getFitStreamMethod = getFitStreamMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.FitStreamRequest, com.example.gramian.v1.FitStreamResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.CLIENT_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "FitStream"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitStreamRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.FitStreamResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("FitStream"))
              .build();
        }
      }
    }
    return getFitStreamMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.PartialFitRequest,
      com.example.gramian.v1.PartialFitResponse> getPartialFitMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "PartialFit",
      requestType = com.example.gramian.v1.PartialFitRequest.class,
      responseType = com.example.gramian.v1.PartialFitResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.PartialFitRequest,
      com.example.gramian.v1.PartialFitResponse> getPartialFitMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.PartialFitRequest, com.example.gramian.v1.PartialFitResponse> getPartialFitMethod;
    if ((getPartialFitMethod = RegressionServiceGrpc.getPartialFitMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getPartialFitMethod = RegressionServiceGrpc.getPartialFitMethod) == null) {
          RegressionServiceGrpc.getPartialFitMethod = getPartialFitMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.PartialFitRequest, com.example.gramian.v1.PartialFitResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "PartialFit"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.PartialFitRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.PartialFitResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("PartialFit"))
              .build();
        }
      }
    }
    return getPartialFitMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.PredictRequest,
      com.example.gramian.v1.PredictResponse> getPredictMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Predict",
      requestType = com.example.gramian.v1.PredictRequest.class,
      responseType = com.example.gramian.v1.PredictResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.PredictRequest,
      com.example.gramian.v1.PredictResponse> getPredictMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.PredictRequest, com.example.gramian.v1.PredictResponse> getPredictMethod;
    if ((getPredictMethod = RegressionServiceGrpc.getPredictMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getPredictMethod = RegressionServiceGrpc.getPredictMethod) == null) {
          RegressionServiceGrpc.getPredictMethod = getPredictMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.PredictRequest, com.example.gramian.v1.PredictResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Predict"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.PredictRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.PredictResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("Predict"))
              .build();
        }
      }
    }
    return getPredictMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.SummarizeRequest,
      com.example.gramian.v1.SummarizeResponse> getSummarizeMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Summarize",
      requestType = com.example.gramian.v1.SummarizeRequest.class,
      responseType = com.example.gramian.v1.SummarizeResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.SummarizeRequest,
      com.example.gramian.v1.SummarizeResponse> getSummarizeMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.SummarizeRequest, com.example.gramian.v1.SummarizeResponse> getSummarizeMethod;
    if ((getSummarizeMethod = RegressionServiceGrpc.getSummarizeMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getSummarizeMethod = RegressionServiceGrpc.getSummarizeMethod) == null) {
          RegressionServiceGrpc.getSummarizeMethod = getSummarizeMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.SummarizeRequest, com.example.gramian.v1.SummarizeResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Summarize"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.SummarizeRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.SummarizeResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("Summarize"))
              .build();
        }
      }
    }
    return getSummarizeMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ListEffectsRequest,
      com.example.gramian.v1.ListEffectsResponse> getListEffectsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListEffects",
      requestType = com.example.gramian.v1.ListEffectsRequest.class,
      responseType = com.example.gramian.v1.ListEffectsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ListEffectsRequest,
      com.example.gramian.v1.ListEffectsResponse> getListEffectsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ListEffectsRequest, com.example.gramian.v1.ListEffectsResponse> getListEffectsMethod;
    if ((getListEffectsMethod = RegressionServiceGrpc.getListEffectsMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getListEffectsMethod = RegressionServiceGrpc.getListEffectsMethod) == null) {
          RegressionServiceGrpc.getListEffectsMethod = getListEffectsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ListEffectsRequest, com.example.gramian.v1.ListEffectsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListEffects"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListEffectsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListEffectsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ListEffects"))
              .build();
        }
      }
    }
    return getListEffectsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.CompareRequest,
      com.example.gramian.v1.CompareResponse> getCompareMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Compare",
      requestType = com.example.gramian.v1.CompareRequest.class,
      responseType = com.example.gramian.v1.CompareResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.CompareRequest,
      com.example.gramian.v1.CompareResponse> getCompareMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.CompareRequest, com.example.gramian.v1.CompareResponse> getCompareMethod;
    if ((getCompareMethod = RegressionServiceGrpc.getCompareMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getCompareMethod = RegressionServiceGrpc.getCompareMethod) == null) {
          RegressionServiceGrpc.getCompareMethod = getCompareMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.CompareRequest, com.example.gramian.v1.CompareResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Compare"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.CompareRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.CompareResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("Compare"))
              .build();
        }
      }
    }
    return getCompareMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ExportSqlRequest,
      com.example.gramian.v1.ExportSqlResponse> getExportSqlMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ExportSql",
      requestType = com.example.gramian.v1.ExportSqlRequest.class,
      responseType = com.example.gramian.v1.ExportSqlResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ExportSqlRequest,
      com.example.gramian.v1.ExportSqlResponse> getExportSqlMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ExportSqlRequest, com.example.gramian.v1.ExportSqlResponse> getExportSqlMethod;
    if ((getExportSqlMethod = RegressionServiceGrpc.getExportSqlMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getExportSqlMethod = RegressionServiceGrpc.getExportSqlMethod) == null) {
          RegressionServiceGrpc.getExportSqlMethod = getExportSqlMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ExportSqlRequest, com.example.gramian.v1.ExportSqlResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ExportSql"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ExportSqlRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ExportSqlResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ExportSql"))
              .build();
        }
      }
    }
    return getExportSqlMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.HistoryRequest,
      com.example.gramian.v1.HistoryResponse> getHistoryMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "History",
      requestType = com.example.gramian.v1.HistoryRequest.class,
      responseType = com.example.gramian.v1.HistoryResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.HistoryRequest,
      com.example.gramian.v1.HistoryResponse> getHistoryMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.HistoryRequest, com.example.gramian.v1.HistoryResponse> getHistoryMethod;
    if ((getHistoryMethod = RegressionServiceGrpc.getHistoryMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getHistoryMethod = RegressionServiceGrpc.getHistoryMethod) == null) {
          RegressionServiceGrpc.getHistoryMethod = getHistoryMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.HistoryRequest, com.example.gramian.v1.HistoryResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "History"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.HistoryRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.HistoryResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("History"))
              .build();
        }
      }
    }
    return getHistoryMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.DiagnoseRequest,
      com.example.gramian.v1.DiagnoseResponse> getDiagnoseMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "Diagnose",
      requestType = com.example.gramian.v1.DiagnoseRequest.class,
      responseType = com.example.gramian.v1.DiagnoseResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.DiagnoseRequest,
      com.example.gramian.v1.DiagnoseResponse> getDiagnoseMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.DiagnoseRequest, com.example.gramian.v1.DiagnoseResponse> getDiagnoseMethod;
    if ((getDiagnoseMethod = RegressionServiceGrpc.getDiagnoseMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getDiagnoseMethod = RegressionServiceGrpc.getDiagnoseMethod) == null) {
          RegressionServiceGrpc.getDiagnoseMethod = getDiagnoseMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.DiagnoseRequest, com.example.gramian.v1.DiagnoseResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.BIDI_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "Diagnose"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DiagnoseRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DiagnoseResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("Diagnose"))
              .build();
        }
      }
    }
    return getDiagnoseMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.DescribeFormulaRequest,
      com.example.gramian.v1.DescribeFormulaResponse> getDescribeFormulaMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DescribeFormula",
      requestType = com.example.gramian.v1.DescribeFormulaRequest.class,
      responseType = com.example.gramian.v1.DescribeFormulaResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.DescribeFormulaRequest,
      com.example.gramian.v1.DescribeFormulaResponse> getDescribeFormulaMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.DescribeFormulaRequest, com.example.gramian.v1.DescribeFormulaResponse> getDescribeFormulaMethod;
    if ((getDescribeFormulaMethod = RegressionServiceGrpc.getDescribeFormulaMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getDescribeFormulaMethod = RegressionServiceGrpc.getDescribeFormulaMethod) == null) {
          RegressionServiceGrpc.getDescribeFormulaMethod = getDescribeFormulaMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.DescribeFormulaRequest, com.example.gramian.v1.DescribeFormulaResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DescribeFormula"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DescribeFormulaRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DescribeFormulaResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("DescribeFormula"))
              .build();
        }
      }
    }
    return getDescribeFormulaMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ListModelsRequest,
      com.example.gramian.v1.ListModelsResponse> getListModelsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListModels",
      requestType = com.example.gramian.v1.ListModelsRequest.class,
      responseType = com.example.gramian.v1.ListModelsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ListModelsRequest,
      com.example.gramian.v1.ListModelsResponse> getListModelsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ListModelsRequest, com.example.gramian.v1.ListModelsResponse> getListModelsMethod;
    if ((getListModelsMethod = RegressionServiceGrpc.getListModelsMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getListModelsMethod = RegressionServiceGrpc.getListModelsMethod) == null) {
          RegressionServiceGrpc.getListModelsMethod = getListModelsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ListModelsRequest, com.example.gramian.v1.ListModelsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListModels"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListModelsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListModelsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ListModels"))
              .build();
        }
      }
    }
    return getListModelsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.GetModelRequest,
      com.example.gramian.v1.GetModelResponse> getGetModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "GetModel",
      requestType = com.example.gramian.v1.GetModelRequest.class,
      responseType = com.example.gramian.v1.GetModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.GetModelRequest,
      com.example.gramian.v1.GetModelResponse> getGetModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.GetModelRequest, com.example.gramian.v1.GetModelResponse> getGetModelMethod;
    if ((getGetModelMethod = RegressionServiceGrpc.getGetModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getGetModelMethod = RegressionServiceGrpc.getGetModelMethod) == null) {
          RegressionServiceGrpc.getGetModelMethod = getGetModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.GetModelRequest, com.example.gramian.v1.GetModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "GetModel"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.GetModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.GetModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("GetModel"))
              .build();
        }
      }
    }
    return getGetModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.UpdateModelRequest,
      com.example.gramian.v1.UpdateModelResponse> getUpdateModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "UpdateModel",
      requestType = com.example.gramian.v1.UpdateModelRequest.class,
      responseType = com.example.gramian.v1.UpdateModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.UpdateModelRequest,
      com.example.gramian.v1.UpdateModelResponse> getUpdateModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.UpdateModelRequest, com.example.gramian.v1.UpdateModelResponse> getUpdateModelMethod;
    if ((getUpdateModelMethod = RegressionServiceGrpc.getUpdateModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getUpdateModelMethod = RegressionServiceGrpc.getUpdateModelMethod) == null) {
          RegressionServiceGrpc.getUpdateModelMethod = getUpdateModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.UpdateModelRequest, com.example.gramian.v1.UpdateModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "UpdateModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.UpdateModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.UpdateModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("UpdateModel"))
              .build();
        }
      }
    }
    return getUpdateModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.DeleteModelRequest,
      com.example.gramian.v1.DeleteModelResponse> getDeleteModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DeleteModel",
      requestType = com.example.gramian.v1.DeleteModelRequest.class,
      responseType = com.example.gramian.v1.DeleteModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.DeleteModelRequest,
      com.example.gramian.v1.DeleteModelResponse> getDeleteModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.DeleteModelRequest, com.example.gramian.v1.DeleteModelResponse> getDeleteModelMethod;
    if ((getDeleteModelMethod = RegressionServiceGrpc.getDeleteModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getDeleteModelMethod = RegressionServiceGrpc.getDeleteModelMethod) == null) {
          RegressionServiceGrpc.getDeleteModelMethod = getDeleteModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.DeleteModelRequest, com.example.gramian.v1.DeleteModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DeleteModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DeleteModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DeleteModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("DeleteModel"))
              .build();
        }
      }
    }
    return getDeleteModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ListPartsRequest,
      com.example.gramian.v1.ListPartsResponse> getListPartsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ListParts",
      requestType = com.example.gramian.v1.ListPartsRequest.class,
      responseType = com.example.gramian.v1.ListPartsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ListPartsRequest,
      com.example.gramian.v1.ListPartsResponse> getListPartsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ListPartsRequest, com.example.gramian.v1.ListPartsResponse> getListPartsMethod;
    if ((getListPartsMethod = RegressionServiceGrpc.getListPartsMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getListPartsMethod = RegressionServiceGrpc.getListPartsMethod) == null) {
          RegressionServiceGrpc.getListPartsMethod = getListPartsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ListPartsRequest, com.example.gramian.v1.ListPartsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ListParts"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListPartsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ListPartsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ListParts"))
              .build();
        }
      }
    }
    return getListPartsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.DeletePartsRequest,
      com.example.gramian.v1.DeletePartsResponse> getDeletePartsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "DeleteParts",
      requestType = com.example.gramian.v1.DeletePartsRequest.class,
      responseType = com.example.gramian.v1.DeletePartsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.DeletePartsRequest,
      com.example.gramian.v1.DeletePartsResponse> getDeletePartsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.DeletePartsRequest, com.example.gramian.v1.DeletePartsResponse> getDeletePartsMethod;
    if ((getDeletePartsMethod = RegressionServiceGrpc.getDeletePartsMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getDeletePartsMethod = RegressionServiceGrpc.getDeletePartsMethod) == null) {
          RegressionServiceGrpc.getDeletePartsMethod = getDeletePartsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.DeletePartsRequest, com.example.gramian.v1.DeletePartsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "DeleteParts"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DeletePartsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.DeletePartsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("DeleteParts"))
              .build();
        }
      }
    }
    return getDeletePartsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.MergeModelsRequest,
      com.example.gramian.v1.MergeModelsResponse> getMergeModelsMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "MergeModels",
      requestType = com.example.gramian.v1.MergeModelsRequest.class,
      responseType = com.example.gramian.v1.MergeModelsResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.MergeModelsRequest,
      com.example.gramian.v1.MergeModelsResponse> getMergeModelsMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.MergeModelsRequest, com.example.gramian.v1.MergeModelsResponse> getMergeModelsMethod;
    if ((getMergeModelsMethod = RegressionServiceGrpc.getMergeModelsMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getMergeModelsMethod = RegressionServiceGrpc.getMergeModelsMethod) == null) {
          RegressionServiceGrpc.getMergeModelsMethod = getMergeModelsMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.MergeModelsRequest, com.example.gramian.v1.MergeModelsResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "MergeModels"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.MergeModelsRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.MergeModelsResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("MergeModels"))
              .build();
        }
      }
    }
    return getMergeModelsMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.CopyModelRequest,
      com.example.gramian.v1.CopyModelResponse> getCopyModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "CopyModel",
      requestType = com.example.gramian.v1.CopyModelRequest.class,
      responseType = com.example.gramian.v1.CopyModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.UNARY)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.CopyModelRequest,
      com.example.gramian.v1.CopyModelResponse> getCopyModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.CopyModelRequest, com.example.gramian.v1.CopyModelResponse> getCopyModelMethod;
    if ((getCopyModelMethod = RegressionServiceGrpc.getCopyModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getCopyModelMethod = RegressionServiceGrpc.getCopyModelMethod) == null) {
          RegressionServiceGrpc.getCopyModelMethod = getCopyModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.CopyModelRequest, com.example.gramian.v1.CopyModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.UNARY)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "CopyModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.CopyModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.CopyModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("CopyModel"))
              .build();
        }
      }
    }
    return getCopyModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ExportModelRequest,
      com.example.gramian.v1.ExportModelResponse> getExportModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ExportModel",
      requestType = com.example.gramian.v1.ExportModelRequest.class,
      responseType = com.example.gramian.v1.ExportModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ExportModelRequest,
      com.example.gramian.v1.ExportModelResponse> getExportModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ExportModelRequest, com.example.gramian.v1.ExportModelResponse> getExportModelMethod;
    if ((getExportModelMethod = RegressionServiceGrpc.getExportModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getExportModelMethod = RegressionServiceGrpc.getExportModelMethod) == null) {
          RegressionServiceGrpc.getExportModelMethod = getExportModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ExportModelRequest, com.example.gramian.v1.ExportModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.SERVER_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ExportModel"))
              .setSafe(true)
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ExportModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ExportModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ExportModel"))
              .build();
        }
      }
    }
    return getExportModelMethod;
  }

  private static volatile io.grpc.MethodDescriptor<com.example.gramian.v1.ImportModelRequest,
      com.example.gramian.v1.ImportModelResponse> getImportModelMethod;

  @io.grpc.stub.annotations.RpcMethod(
      fullMethodName = SERVICE_NAME + '/' + "ImportModel",
      requestType = com.example.gramian.v1.ImportModelRequest.class,
      responseType = com.example.gramian.v1.ImportModelResponse.class,
      methodType = io.grpc.MethodDescriptor.MethodType.CLIENT_STREAMING)
  public static io.grpc.MethodDescriptor<com.example.gramian.v1.ImportModelRequest,
      com.example.gramian.v1.ImportModelResponse> getImportModelMethod() {
    io.grpc.MethodDescriptor<com.example.gramian.v1.ImportModelRequest, com.example.gramian.v1.ImportModelResponse> getImportModelMethod;
    if ((getImportModelMethod = RegressionServiceGrpc.getImportModelMethod) == null) {
      synchronized (RegressionServiceGrpc.class) {
        if ((getImportModelMethod = RegressionServiceGrpc.getImportModelMethod) == null) {
          RegressionServiceGrpc.getImportModelMethod = getImportModelMethod =
              io.grpc.MethodDescriptor.<com.example.gramian.v1.ImportModelRequest, com.example.gramian.v1.ImportModelResponse>newBuilder()
              .setType(io.grpc.MethodDescriptor.MethodType.CLIENT_STREAMING)
              .setFullMethodName(generateFullMethodName(SERVICE_NAME, "ImportModel"))
              .setSampledToLocalTracing(true)
              .setRequestMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ImportModelRequest.getDefaultInstance()))
              .setResponseMarshaller(io.grpc.protobuf.ProtoUtils.marshaller(
                  com.example.gramian.v1.ImportModelResponse.getDefaultInstance()))
              .setSchemaDescriptor(new RegressionServiceMethodDescriptorSupplier("ImportModel"))
              .build();
        }
      }
    }
    return getImportModelMethod;
  }

  /**
   * Creates a new async stub that supports all call types for the service
   */
  public static RegressionServiceStub newStub(io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<RegressionServiceStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<RegressionServiceStub>() {
        @java.lang.Override
        public RegressionServiceStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new RegressionServiceStub(channel, callOptions);
        }
      };
    return RegressionServiceStub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports all types of calls on the service
   */
  public static RegressionServiceBlockingV2Stub newBlockingV2Stub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<RegressionServiceBlockingV2Stub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<RegressionServiceBlockingV2Stub>() {
        @java.lang.Override
        public RegressionServiceBlockingV2Stub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new RegressionServiceBlockingV2Stub(channel, callOptions);
        }
      };
    return RegressionServiceBlockingV2Stub.newStub(factory, channel);
  }

  /**
   * Creates a new blocking-style stub that supports unary and streaming output calls on the service
   */
  public static RegressionServiceBlockingStub newBlockingStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<RegressionServiceBlockingStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<RegressionServiceBlockingStub>() {
        @java.lang.Override
        public RegressionServiceBlockingStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new RegressionServiceBlockingStub(channel, callOptions);
        }
      };
    return RegressionServiceBlockingStub.newStub(factory, channel);
  }

  /**
   * Creates a new ListenableFuture-style stub that supports unary calls on the service
   */
  public static RegressionServiceFutureStub newFutureStub(
      io.grpc.Channel channel) {
    io.grpc.stub.AbstractStub.StubFactory<RegressionServiceFutureStub> factory =
      new io.grpc.stub.AbstractStub.StubFactory<RegressionServiceFutureStub>() {
        @java.lang.Override
        public RegressionServiceFutureStub newStub(io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
          return new RegressionServiceFutureStub(channel, callOptions);
        }
      };
    return RegressionServiceFutureStub.newStub(factory, channel);
  }

  /**
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public interface AsyncService {

    /**
     * <pre>
     * Fits one table, and stores the model when it has an id.
     * </pre>
     */
    default void fit(com.example.gramian.v1.FitRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getFitMethod(), responseObserver);
    }

    /**
     * <pre>
     * Fits any number of tables, all or nothing.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.example.gramian.v1.FitStreamRequest> fitStream(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitStreamResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getFitStreamMethod(), responseObserver);
    }

    /**
     * <pre>
     * Adds batches to a model. Each is acknowledged, in order, once it is durable.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.example.gramian.v1.PartialFitRequest> partialFit(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.PartialFitResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getPartialFitMethod(), responseObserver);
    }

    /**
     * <pre>
     * Answers every row of a table, in order.
     * </pre>
     */
    default void predict(com.example.gramian.v1.PredictRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.PredictResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getPredictMethod(), responseObserver);
    }

    /**
     * <pre>
     * Solves a model's groups, a page at a time.
     * </pre>
     */
    default void summarize(com.example.gramian.v1.SummarizeRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.SummarizeResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getSummarizeMethod(), responseObserver);
    }

    /**
     * <pre>
     * Lists the levels of a random term or an absorbed effect, with their effects.
     * </pre>
     */
    default void listEffects(com.example.gramian.v1.ListEffectsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListEffectsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListEffectsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Tests nested fits against one another, from their summaries. It reads no
     * model, so they may come from any servers.
     * </pre>
     */
    default void compare(com.example.gramian.v1.CompareRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.CompareResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCompareMethod(), responseObserver);
    }

    /**
     * <pre>
     * Writes a model as a SELECT that gives what Predict gives.
     * </pre>
     */
    default void exportSql(com.example.gramian.v1.ExportSqlRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportSqlResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getExportSqlMethod(), responseObserver);
    }

    /**
     * <pre>
     * Solves a model's groups as of each time step that has rows.
     * </pre>
     */
    default void history(com.example.gramian.v1.HistoryRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.HistoryResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getHistoryMethod(), responseObserver);
    }

    /**
     * <pre>
     * Makes a second pass over the rows: one response for each request, then a
     * last one with the summaries.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.example.gramian.v1.DiagnoseRequest> diagnose(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DiagnoseResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getDiagnoseMethod(), responseObserver);
    }

    /**
     * <pre>
     * Says what a formula needs from the data, and resolves it once given that.
     * </pre>
     */
    default void describeFormula(com.example.gramian.v1.DescribeFormulaRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DescribeFormulaResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDescribeFormulaMethod(), responseObserver);
    }

    /**
     * <pre>
     * Lists models by id.
     * </pre>
     */
    default void listModels(com.example.gramian.v1.ListModelsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListModelsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListModelsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Describes one model.
     * </pre>
     */
    default void getModel(com.example.gramian.v1.GetModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.GetModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getGetModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Changes a model's default options, its retention or its log positions.
     * </pre>
     */
    default void updateModel(com.example.gramian.v1.UpdateModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.UpdateModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getUpdateModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Deletes a model.
     * </pre>
     */
    default void deleteModel(com.example.gramian.v1.DeleteModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DeleteModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDeleteModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Lists a model's stored parts by group, step and label.
     * </pre>
     */
    default void listParts(com.example.gramian.v1.ListPartsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListPartsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getListPartsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Deletes the selected parts, all or nothing.
     * </pre>
     */
    default void deleteParts(com.example.gramian.v1.DeletePartsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DeletePartsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getDeletePartsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Adds the sums of models with equal specs, all or nothing.
     * </pre>
     */
    default void mergeModels(com.example.gramian.v1.MergeModelsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.MergeModelsResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getMergeModelsMethod(), responseObserver);
    }

    /**
     * <pre>
     * Copies one version of a model, with its batch ids and log positions: a
     * snapshot, a promotion or a rollback.
     * </pre>
     */
    default void copyModel(com.example.gramian.v1.CopyModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.CopyModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getCopyModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Writes one version of a model as a file, in pieces.
     * </pre>
     */
    default void exportModel(com.example.gramian.v1.ExportModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportModelResponse> responseObserver) {
      io.grpc.stub.ServerCalls.asyncUnimplementedUnaryCall(getExportModelMethod(), responseObserver);
    }

    /**
     * <pre>
     * Reads an exported file, all or nothing.
     * </pre>
     */
    default io.grpc.stub.StreamObserver<com.example.gramian.v1.ImportModelRequest> importModel(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ImportModelResponse> responseObserver) {
      return io.grpc.stub.ServerCalls.asyncUnimplementedStreamingCall(getImportModelMethod(), responseObserver);
    }
  }

  /**
   * Base class for the server implementation of the service RegressionService.
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public static abstract class RegressionServiceImplBase
      implements io.grpc.BindableService, AsyncService {

    @java.lang.Override public final io.grpc.ServerServiceDefinition bindService() {
      return RegressionServiceGrpc.bindService(this);
    }
  }

  /**
   * A stub to allow clients to do asynchronous rpc calls to service RegressionService.
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public static final class RegressionServiceStub
      extends io.grpc.stub.AbstractAsyncStub<RegressionServiceStub> {
    private RegressionServiceStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected RegressionServiceStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new RegressionServiceStub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits one table, and stores the model when it has an id.
     * </pre>
     */
    public void fit(com.example.gramian.v1.FitRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getFitMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Fits any number of tables, all or nothing.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.example.gramian.v1.FitStreamRequest> fitStream(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.FitStreamResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncClientStreamingCall(
          getChannel().newCall(getFitStreamMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Adds batches to a model. Each is acknowledged, in order, once it is durable.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.example.gramian.v1.PartialFitRequest> partialFit(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.PartialFitResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getPartialFitMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Answers every row of a table, in order.
     * </pre>
     */
    public void predict(com.example.gramian.v1.PredictRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.PredictResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getPredictMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Solves a model's groups, a page at a time.
     * </pre>
     */
    public void summarize(com.example.gramian.v1.SummarizeRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.SummarizeResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getSummarizeMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Lists the levels of a random term or an absorbed effect, with their effects.
     * </pre>
     */
    public void listEffects(com.example.gramian.v1.ListEffectsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListEffectsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListEffectsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Tests nested fits against one another, from their summaries. It reads no
     * model, so they may come from any servers.
     * </pre>
     */
    public void compare(com.example.gramian.v1.CompareRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.CompareResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCompareMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Writes a model as a SELECT that gives what Predict gives.
     * </pre>
     */
    public void exportSql(com.example.gramian.v1.ExportSqlRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportSqlResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getExportSqlMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Solves a model's groups as of each time step that has rows.
     * </pre>
     */
    public void history(com.example.gramian.v1.HistoryRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.HistoryResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getHistoryMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Makes a second pass over the rows: one response for each request, then a
     * last one with the summaries.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.example.gramian.v1.DiagnoseRequest> diagnose(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DiagnoseResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncBidiStreamingCall(
          getChannel().newCall(getDiagnoseMethod(), getCallOptions()), responseObserver);
    }

    /**
     * <pre>
     * Says what a formula needs from the data, and resolves it once given that.
     * </pre>
     */
    public void describeFormula(com.example.gramian.v1.DescribeFormulaRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DescribeFormulaResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDescribeFormulaMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Lists models by id.
     * </pre>
     */
    public void listModels(com.example.gramian.v1.ListModelsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListModelsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListModelsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Describes one model.
     * </pre>
     */
    public void getModel(com.example.gramian.v1.GetModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.GetModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getGetModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Changes a model's default options, its retention or its log positions.
     * </pre>
     */
    public void updateModel(com.example.gramian.v1.UpdateModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.UpdateModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getUpdateModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Deletes a model.
     * </pre>
     */
    public void deleteModel(com.example.gramian.v1.DeleteModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DeleteModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDeleteModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Lists a model's stored parts by group, step and label.
     * </pre>
     */
    public void listParts(com.example.gramian.v1.ListPartsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ListPartsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getListPartsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Deletes the selected parts, all or nothing.
     * </pre>
     */
    public void deleteParts(com.example.gramian.v1.DeletePartsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.DeletePartsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getDeletePartsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Adds the sums of models with equal specs, all or nothing.
     * </pre>
     */
    public void mergeModels(com.example.gramian.v1.MergeModelsRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.MergeModelsResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getMergeModelsMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Copies one version of a model, with its batch ids and log positions: a
     * snapshot, a promotion or a rollback.
     * </pre>
     */
    public void copyModel(com.example.gramian.v1.CopyModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.CopyModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncUnaryCall(
          getChannel().newCall(getCopyModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Writes one version of a model as a file, in pieces.
     * </pre>
     */
    public void exportModel(com.example.gramian.v1.ExportModelRequest request,
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportModelResponse> responseObserver) {
      io.grpc.stub.ClientCalls.asyncServerStreamingCall(
          getChannel().newCall(getExportModelMethod(), getCallOptions()), request, responseObserver);
    }

    /**
     * <pre>
     * Reads an exported file, all or nothing.
     * </pre>
     */
    public io.grpc.stub.StreamObserver<com.example.gramian.v1.ImportModelRequest> importModel(
        io.grpc.stub.StreamObserver<com.example.gramian.v1.ImportModelResponse> responseObserver) {
      return io.grpc.stub.ClientCalls.asyncClientStreamingCall(
          getChannel().newCall(getImportModelMethod(), getCallOptions()), responseObserver);
    }
  }

  /**
   * A stub to allow clients to do synchronous rpc calls to service RegressionService.
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public static final class RegressionServiceBlockingV2Stub
      extends io.grpc.stub.AbstractBlockingStub<RegressionServiceBlockingV2Stub> {
    private RegressionServiceBlockingV2Stub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected RegressionServiceBlockingV2Stub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new RegressionServiceBlockingV2Stub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits one table, and stores the model when it has an id.
     * </pre>
     */
    public com.example.gramian.v1.FitResponse fit(com.example.gramian.v1.FitRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getFitMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Fits any number of tables, all or nothing.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.example.gramian.v1.FitStreamRequest, com.example.gramian.v1.FitStreamResponse>
        fitStream() {
      return io.grpc.stub.ClientCalls.blockingClientStreamingCall(
          getChannel(), getFitStreamMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Adds batches to a model. Each is acknowledged, in order, once it is durable.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.example.gramian.v1.PartialFitRequest, com.example.gramian.v1.PartialFitResponse>
        partialFit() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getPartialFitMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Answers every row of a table, in order.
     * </pre>
     */
    public com.example.gramian.v1.PredictResponse predict(com.example.gramian.v1.PredictRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getPredictMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Solves a model's groups, a page at a time.
     * </pre>
     */
    public com.example.gramian.v1.SummarizeResponse summarize(com.example.gramian.v1.SummarizeRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getSummarizeMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists the levels of a random term or an absorbed effect, with their effects.
     * </pre>
     */
    public com.example.gramian.v1.ListEffectsResponse listEffects(com.example.gramian.v1.ListEffectsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListEffectsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Tests nested fits against one another, from their summaries. It reads no
     * model, so they may come from any servers.
     * </pre>
     */
    public com.example.gramian.v1.CompareResponse compare(com.example.gramian.v1.CompareRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCompareMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Writes a model as a SELECT that gives what Predict gives.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, com.example.gramian.v1.ExportSqlResponse>
        exportSql(com.example.gramian.v1.ExportSqlRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getExportSqlMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Solves a model's groups as of each time step that has rows.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, com.example.gramian.v1.HistoryResponse>
        history(com.example.gramian.v1.HistoryRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getHistoryMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Makes a second pass over the rows: one response for each request, then a
     * last one with the summaries.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.example.gramian.v1.DiagnoseRequest, com.example.gramian.v1.DiagnoseResponse>
        diagnose() {
      return io.grpc.stub.ClientCalls.blockingBidiStreamingCall(
          getChannel(), getDiagnoseMethod(), getCallOptions());
    }

    /**
     * <pre>
     * Says what a formula needs from the data, and resolves it once given that.
     * </pre>
     */
    public com.example.gramian.v1.DescribeFormulaResponse describeFormula(com.example.gramian.v1.DescribeFormulaRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDescribeFormulaMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists models by id.
     * </pre>
     */
    public com.example.gramian.v1.ListModelsResponse listModels(com.example.gramian.v1.ListModelsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Describes one model.
     * </pre>
     */
    public com.example.gramian.v1.GetModelResponse getModel(com.example.gramian.v1.GetModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getGetModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Changes a model's default options, its retention or its log positions.
     * </pre>
     */
    public com.example.gramian.v1.UpdateModelResponse updateModel(com.example.gramian.v1.UpdateModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getUpdateModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Deletes a model.
     * </pre>
     */
    public com.example.gramian.v1.DeleteModelResponse deleteModel(com.example.gramian.v1.DeleteModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDeleteModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists a model's stored parts by group, step and label.
     * </pre>
     */
    public com.example.gramian.v1.ListPartsResponse listParts(com.example.gramian.v1.ListPartsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getListPartsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Deletes the selected parts, all or nothing.
     * </pre>
     */
    public com.example.gramian.v1.DeletePartsResponse deleteParts(com.example.gramian.v1.DeletePartsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getDeletePartsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Adds the sums of models with equal specs, all or nothing.
     * </pre>
     */
    public com.example.gramian.v1.MergeModelsResponse mergeModels(com.example.gramian.v1.MergeModelsRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getMergeModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Copies one version of a model, with its batch ids and log positions: a
     * snapshot, a promotion or a rollback.
     * </pre>
     */
    public com.example.gramian.v1.CopyModelResponse copyModel(com.example.gramian.v1.CopyModelRequest request) throws io.grpc.StatusException {
      return io.grpc.stub.ClientCalls.blockingV2UnaryCall(
          getChannel(), getCopyModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Writes one version of a model as a file, in pieces.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<?, com.example.gramian.v1.ExportModelResponse>
        exportModel(com.example.gramian.v1.ExportModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingV2ServerStreamingCall(
          getChannel(), getExportModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Reads an exported file, all or nothing.
     * </pre>
     */
    @io.grpc.ExperimentalApi("https://github.com/grpc/grpc-java/issues/10918")
    public io.grpc.stub.BlockingClientCall<com.example.gramian.v1.ImportModelRequest, com.example.gramian.v1.ImportModelResponse>
        importModel() {
      return io.grpc.stub.ClientCalls.blockingClientStreamingCall(
          getChannel(), getImportModelMethod(), getCallOptions());
    }
  }

  /**
   * A stub to allow clients to do limited synchronous rpc calls to service RegressionService.
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public static final class RegressionServiceBlockingStub
      extends io.grpc.stub.AbstractBlockingStub<RegressionServiceBlockingStub> {
    private RegressionServiceBlockingStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected RegressionServiceBlockingStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new RegressionServiceBlockingStub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits one table, and stores the model when it has an id.
     * </pre>
     */
    public com.example.gramian.v1.FitResponse fit(com.example.gramian.v1.FitRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getFitMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Answers every row of a table, in order.
     * </pre>
     */
    public com.example.gramian.v1.PredictResponse predict(com.example.gramian.v1.PredictRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getPredictMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Solves a model's groups, a page at a time.
     * </pre>
     */
    public com.example.gramian.v1.SummarizeResponse summarize(com.example.gramian.v1.SummarizeRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getSummarizeMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists the levels of a random term or an absorbed effect, with their effects.
     * </pre>
     */
    public com.example.gramian.v1.ListEffectsResponse listEffects(com.example.gramian.v1.ListEffectsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListEffectsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Tests nested fits against one another, from their summaries. It reads no
     * model, so they may come from any servers.
     * </pre>
     */
    public com.example.gramian.v1.CompareResponse compare(com.example.gramian.v1.CompareRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCompareMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Writes a model as a SELECT that gives what Predict gives.
     * </pre>
     */
    public java.util.Iterator<com.example.gramian.v1.ExportSqlResponse> exportSql(
        com.example.gramian.v1.ExportSqlRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getExportSqlMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Solves a model's groups as of each time step that has rows.
     * </pre>
     */
    public java.util.Iterator<com.example.gramian.v1.HistoryResponse> history(
        com.example.gramian.v1.HistoryRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getHistoryMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Says what a formula needs from the data, and resolves it once given that.
     * </pre>
     */
    public com.example.gramian.v1.DescribeFormulaResponse describeFormula(com.example.gramian.v1.DescribeFormulaRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDescribeFormulaMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists models by id.
     * </pre>
     */
    public com.example.gramian.v1.ListModelsResponse listModels(com.example.gramian.v1.ListModelsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Describes one model.
     * </pre>
     */
    public com.example.gramian.v1.GetModelResponse getModel(com.example.gramian.v1.GetModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getGetModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Changes a model's default options, its retention or its log positions.
     * </pre>
     */
    public com.example.gramian.v1.UpdateModelResponse updateModel(com.example.gramian.v1.UpdateModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getUpdateModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Deletes a model.
     * </pre>
     */
    public com.example.gramian.v1.DeleteModelResponse deleteModel(com.example.gramian.v1.DeleteModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDeleteModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Lists a model's stored parts by group, step and label.
     * </pre>
     */
    public com.example.gramian.v1.ListPartsResponse listParts(com.example.gramian.v1.ListPartsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getListPartsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Deletes the selected parts, all or nothing.
     * </pre>
     */
    public com.example.gramian.v1.DeletePartsResponse deleteParts(com.example.gramian.v1.DeletePartsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getDeletePartsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Adds the sums of models with equal specs, all or nothing.
     * </pre>
     */
    public com.example.gramian.v1.MergeModelsResponse mergeModels(com.example.gramian.v1.MergeModelsRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getMergeModelsMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Copies one version of a model, with its batch ids and log positions: a
     * snapshot, a promotion or a rollback.
     * </pre>
     */
    public com.example.gramian.v1.CopyModelResponse copyModel(com.example.gramian.v1.CopyModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingUnaryCall(
          getChannel(), getCopyModelMethod(), getCallOptions(), request);
    }

    /**
     * <pre>
     * Writes one version of a model as a file, in pieces.
     * </pre>
     */
    public java.util.Iterator<com.example.gramian.v1.ExportModelResponse> exportModel(
        com.example.gramian.v1.ExportModelRequest request) {
      return io.grpc.stub.ClientCalls.blockingServerStreamingCall(
          getChannel(), getExportModelMethod(), getCallOptions(), request);
    }
  }

  /**
   * A stub to allow clients to do ListenableFuture-style rpc calls to service RegressionService.
   * <pre>
   * Least-squares regression. A model is a sum over rows, so it can be fitted
   * at once, fed in batches, or merged from others, with the same answer.
   * Every error carries a google.rpc.ErrorInfo with a stable reason.
   * </pre>
   */
  public static final class RegressionServiceFutureStub
      extends io.grpc.stub.AbstractFutureStub<RegressionServiceFutureStub> {
    private RegressionServiceFutureStub(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      super(channel, callOptions);
    }

    @java.lang.Override
    protected RegressionServiceFutureStub build(
        io.grpc.Channel channel, io.grpc.CallOptions callOptions) {
      return new RegressionServiceFutureStub(channel, callOptions);
    }

    /**
     * <pre>
     * Fits one table, and stores the model when it has an id.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.FitResponse> fit(
        com.example.gramian.v1.FitRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getFitMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Answers every row of a table, in order.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.PredictResponse> predict(
        com.example.gramian.v1.PredictRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getPredictMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Solves a model's groups, a page at a time.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.SummarizeResponse> summarize(
        com.example.gramian.v1.SummarizeRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getSummarizeMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Lists the levels of a random term or an absorbed effect, with their effects.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.ListEffectsResponse> listEffects(
        com.example.gramian.v1.ListEffectsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListEffectsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Tests nested fits against one another, from their summaries. It reads no
     * model, so they may come from any servers.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.CompareResponse> compare(
        com.example.gramian.v1.CompareRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCompareMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Says what a formula needs from the data, and resolves it once given that.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.DescribeFormulaResponse> describeFormula(
        com.example.gramian.v1.DescribeFormulaRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDescribeFormulaMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Lists models by id.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.ListModelsResponse> listModels(
        com.example.gramian.v1.ListModelsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListModelsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Describes one model.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.GetModelResponse> getModel(
        com.example.gramian.v1.GetModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getGetModelMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Changes a model's default options, its retention or its log positions.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.UpdateModelResponse> updateModel(
        com.example.gramian.v1.UpdateModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getUpdateModelMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Deletes a model.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.DeleteModelResponse> deleteModel(
        com.example.gramian.v1.DeleteModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDeleteModelMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Lists a model's stored parts by group, step and label.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.ListPartsResponse> listParts(
        com.example.gramian.v1.ListPartsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getListPartsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Deletes the selected parts, all or nothing.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.DeletePartsResponse> deleteParts(
        com.example.gramian.v1.DeletePartsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getDeletePartsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Adds the sums of models with equal specs, all or nothing.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.MergeModelsResponse> mergeModels(
        com.example.gramian.v1.MergeModelsRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getMergeModelsMethod(), getCallOptions()), request);
    }

    /**
     * <pre>
     * Copies one version of a model, with its batch ids and log positions: a
     * snapshot, a promotion or a rollback.
     * </pre>
     */
    public com.google.common.util.concurrent.ListenableFuture<com.example.gramian.v1.CopyModelResponse> copyModel(
        com.example.gramian.v1.CopyModelRequest request) {
      return io.grpc.stub.ClientCalls.futureUnaryCall(
          getChannel().newCall(getCopyModelMethod(), getCallOptions()), request);
    }
  }

  private static final int METHODID_FIT = 0;
  private static final int METHODID_PREDICT = 1;
  private static final int METHODID_SUMMARIZE = 2;
  private static final int METHODID_LIST_EFFECTS = 3;
  private static final int METHODID_COMPARE = 4;
  private static final int METHODID_EXPORT_SQL = 5;
  private static final int METHODID_HISTORY = 6;
  private static final int METHODID_DESCRIBE_FORMULA = 7;
  private static final int METHODID_LIST_MODELS = 8;
  private static final int METHODID_GET_MODEL = 9;
  private static final int METHODID_UPDATE_MODEL = 10;
  private static final int METHODID_DELETE_MODEL = 11;
  private static final int METHODID_LIST_PARTS = 12;
  private static final int METHODID_DELETE_PARTS = 13;
  private static final int METHODID_MERGE_MODELS = 14;
  private static final int METHODID_COPY_MODEL = 15;
  private static final int METHODID_EXPORT_MODEL = 16;
  private static final int METHODID_FIT_STREAM = 17;
  private static final int METHODID_PARTIAL_FIT = 18;
  private static final int METHODID_DIAGNOSE = 19;
  private static final int METHODID_IMPORT_MODEL = 20;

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
        case METHODID_FIT:
          serviceImpl.fit((com.example.gramian.v1.FitRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.FitResponse>) responseObserver);
          break;
        case METHODID_PREDICT:
          serviceImpl.predict((com.example.gramian.v1.PredictRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.PredictResponse>) responseObserver);
          break;
        case METHODID_SUMMARIZE:
          serviceImpl.summarize((com.example.gramian.v1.SummarizeRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.SummarizeResponse>) responseObserver);
          break;
        case METHODID_LIST_EFFECTS:
          serviceImpl.listEffects((com.example.gramian.v1.ListEffectsRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ListEffectsResponse>) responseObserver);
          break;
        case METHODID_COMPARE:
          serviceImpl.compare((com.example.gramian.v1.CompareRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.CompareResponse>) responseObserver);
          break;
        case METHODID_EXPORT_SQL:
          serviceImpl.exportSql((com.example.gramian.v1.ExportSqlRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportSqlResponse>) responseObserver);
          break;
        case METHODID_HISTORY:
          serviceImpl.history((com.example.gramian.v1.HistoryRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.HistoryResponse>) responseObserver);
          break;
        case METHODID_DESCRIBE_FORMULA:
          serviceImpl.describeFormula((com.example.gramian.v1.DescribeFormulaRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.DescribeFormulaResponse>) responseObserver);
          break;
        case METHODID_LIST_MODELS:
          serviceImpl.listModels((com.example.gramian.v1.ListModelsRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ListModelsResponse>) responseObserver);
          break;
        case METHODID_GET_MODEL:
          serviceImpl.getModel((com.example.gramian.v1.GetModelRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.GetModelResponse>) responseObserver);
          break;
        case METHODID_UPDATE_MODEL:
          serviceImpl.updateModel((com.example.gramian.v1.UpdateModelRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.UpdateModelResponse>) responseObserver);
          break;
        case METHODID_DELETE_MODEL:
          serviceImpl.deleteModel((com.example.gramian.v1.DeleteModelRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.DeleteModelResponse>) responseObserver);
          break;
        case METHODID_LIST_PARTS:
          serviceImpl.listParts((com.example.gramian.v1.ListPartsRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ListPartsResponse>) responseObserver);
          break;
        case METHODID_DELETE_PARTS:
          serviceImpl.deleteParts((com.example.gramian.v1.DeletePartsRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.DeletePartsResponse>) responseObserver);
          break;
        case METHODID_MERGE_MODELS:
          serviceImpl.mergeModels((com.example.gramian.v1.MergeModelsRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.MergeModelsResponse>) responseObserver);
          break;
        case METHODID_COPY_MODEL:
          serviceImpl.copyModel((com.example.gramian.v1.CopyModelRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.CopyModelResponse>) responseObserver);
          break;
        case METHODID_EXPORT_MODEL:
          serviceImpl.exportModel((com.example.gramian.v1.ExportModelRequest) request,
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ExportModelResponse>) responseObserver);
          break;
        default:
          throw new AssertionError();
      }
    }

    @java.lang.Override
    @java.lang.SuppressWarnings("unchecked")
    public io.grpc.stub.StreamObserver<Req> invoke(
        io.grpc.stub.StreamObserver<Resp> responseObserver) {
      switch (methodId) {
        case METHODID_FIT_STREAM:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.fitStream(
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.FitStreamResponse>) responseObserver);
        case METHODID_PARTIAL_FIT:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.partialFit(
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.PartialFitResponse>) responseObserver);
        case METHODID_DIAGNOSE:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.diagnose(
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.DiagnoseResponse>) responseObserver);
        case METHODID_IMPORT_MODEL:
          return (io.grpc.stub.StreamObserver<Req>) serviceImpl.importModel(
              (io.grpc.stub.StreamObserver<com.example.gramian.v1.ImportModelResponse>) responseObserver);
        default:
          throw new AssertionError();
      }
    }
  }

  public static final io.grpc.ServerServiceDefinition bindService(AsyncService service) {
    return io.grpc.ServerServiceDefinition.builder(getServiceDescriptor())
        .addMethod(
          getFitMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.FitRequest,
              com.example.gramian.v1.FitResponse>(
                service, METHODID_FIT)))
        .addMethod(
          getFitStreamMethod(),
          io.grpc.stub.ServerCalls.asyncClientStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.FitStreamRequest,
              com.example.gramian.v1.FitStreamResponse>(
                service, METHODID_FIT_STREAM)))
        .addMethod(
          getPartialFitMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.PartialFitRequest,
              com.example.gramian.v1.PartialFitResponse>(
                service, METHODID_PARTIAL_FIT)))
        .addMethod(
          getPredictMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.PredictRequest,
              com.example.gramian.v1.PredictResponse>(
                service, METHODID_PREDICT)))
        .addMethod(
          getSummarizeMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.SummarizeRequest,
              com.example.gramian.v1.SummarizeResponse>(
                service, METHODID_SUMMARIZE)))
        .addMethod(
          getListEffectsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.ListEffectsRequest,
              com.example.gramian.v1.ListEffectsResponse>(
                service, METHODID_LIST_EFFECTS)))
        .addMethod(
          getCompareMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.CompareRequest,
              com.example.gramian.v1.CompareResponse>(
                service, METHODID_COMPARE)))
        .addMethod(
          getExportSqlMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.ExportSqlRequest,
              com.example.gramian.v1.ExportSqlResponse>(
                service, METHODID_EXPORT_SQL)))
        .addMethod(
          getHistoryMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.HistoryRequest,
              com.example.gramian.v1.HistoryResponse>(
                service, METHODID_HISTORY)))
        .addMethod(
          getDiagnoseMethod(),
          io.grpc.stub.ServerCalls.asyncBidiStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.DiagnoseRequest,
              com.example.gramian.v1.DiagnoseResponse>(
                service, METHODID_DIAGNOSE)))
        .addMethod(
          getDescribeFormulaMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.DescribeFormulaRequest,
              com.example.gramian.v1.DescribeFormulaResponse>(
                service, METHODID_DESCRIBE_FORMULA)))
        .addMethod(
          getListModelsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.ListModelsRequest,
              com.example.gramian.v1.ListModelsResponse>(
                service, METHODID_LIST_MODELS)))
        .addMethod(
          getGetModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.GetModelRequest,
              com.example.gramian.v1.GetModelResponse>(
                service, METHODID_GET_MODEL)))
        .addMethod(
          getUpdateModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.UpdateModelRequest,
              com.example.gramian.v1.UpdateModelResponse>(
                service, METHODID_UPDATE_MODEL)))
        .addMethod(
          getDeleteModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.DeleteModelRequest,
              com.example.gramian.v1.DeleteModelResponse>(
                service, METHODID_DELETE_MODEL)))
        .addMethod(
          getListPartsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.ListPartsRequest,
              com.example.gramian.v1.ListPartsResponse>(
                service, METHODID_LIST_PARTS)))
        .addMethod(
          getDeletePartsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.DeletePartsRequest,
              com.example.gramian.v1.DeletePartsResponse>(
                service, METHODID_DELETE_PARTS)))
        .addMethod(
          getMergeModelsMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.MergeModelsRequest,
              com.example.gramian.v1.MergeModelsResponse>(
                service, METHODID_MERGE_MODELS)))
        .addMethod(
          getCopyModelMethod(),
          io.grpc.stub.ServerCalls.asyncUnaryCall(
            new MethodHandlers<
              com.example.gramian.v1.CopyModelRequest,
              com.example.gramian.v1.CopyModelResponse>(
                service, METHODID_COPY_MODEL)))
        .addMethod(
          getExportModelMethod(),
          io.grpc.stub.ServerCalls.asyncServerStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.ExportModelRequest,
              com.example.gramian.v1.ExportModelResponse>(
                service, METHODID_EXPORT_MODEL)))
        .addMethod(
          getImportModelMethod(),
          io.grpc.stub.ServerCalls.asyncClientStreamingCall(
            new MethodHandlers<
              com.example.gramian.v1.ImportModelRequest,
              com.example.gramian.v1.ImportModelResponse>(
                service, METHODID_IMPORT_MODEL)))
        .build();
  }

  private static abstract class RegressionServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoFileDescriptorSupplier, io.grpc.protobuf.ProtoServiceDescriptorSupplier {
    RegressionServiceBaseDescriptorSupplier() {}

    @java.lang.Override
    public com.google.protobuf.Descriptors.FileDescriptor getFileDescriptor() {
      return com.example.gramian.v1.Service.getDescriptor();
    }

    @java.lang.Override
    public com.google.protobuf.Descriptors.ServiceDescriptor getServiceDescriptor() {
      return getFileDescriptor().findServiceByName("RegressionService");
    }
  }

  private static final class RegressionServiceFileDescriptorSupplier
      extends RegressionServiceBaseDescriptorSupplier {
    RegressionServiceFileDescriptorSupplier() {}
  }

  private static final class RegressionServiceMethodDescriptorSupplier
      extends RegressionServiceBaseDescriptorSupplier
      implements io.grpc.protobuf.ProtoMethodDescriptorSupplier {
    private final java.lang.String methodName;

    RegressionServiceMethodDescriptorSupplier(java.lang.String methodName) {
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
      synchronized (RegressionServiceGrpc.class) {
        result = serviceDescriptor;
        if (result == null) {
          serviceDescriptor = result = io.grpc.ServiceDescriptor.newBuilder(SERVICE_NAME)
              .setSchemaDescriptor(new RegressionServiceFileDescriptorSupplier())
              .addMethod(getFitMethod())
              .addMethod(getFitStreamMethod())
              .addMethod(getPartialFitMethod())
              .addMethod(getPredictMethod())
              .addMethod(getSummarizeMethod())
              .addMethod(getListEffectsMethod())
              .addMethod(getCompareMethod())
              .addMethod(getExportSqlMethod())
              .addMethod(getHistoryMethod())
              .addMethod(getDiagnoseMethod())
              .addMethod(getDescribeFormulaMethod())
              .addMethod(getListModelsMethod())
              .addMethod(getGetModelMethod())
              .addMethod(getUpdateModelMethod())
              .addMethod(getDeleteModelMethod())
              .addMethod(getListPartsMethod())
              .addMethod(getDeletePartsMethod())
              .addMethod(getMergeModelsMethod())
              .addMethod(getCopyModelMethod())
              .addMethod(getExportModelMethod())
              .addMethod(getImportModelMethod())
              .build();
        }
      }
    }
    return result;
  }
}
