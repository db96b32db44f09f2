package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/gramian/client"
	pb "example.com/gramian/gen/go/gramian/v1"
)

// sink is bare grpc-go: it decodes a stream's messages and counts their rows.
func sink(ctx context.Context, _ *pb.Table) result { //nolint:unparam // every command has this signature
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer(grpc.MaxRecvMsgSize(64<<20))
	pb.RegisterRegressionServiceServer(server, rowCounter{})
	context.AfterFunc(untilStdinCloses(ctx), server.Stop)
	fmt.Println("listening on", listener.Addr())
	check(server.Serve(listener))
	return result{}
}

type rowCounter struct {
	pb.UnimplementedRegressionServiceServer
}

func (rowCounter) FitStream(stream pb.RegressionService_FitStreamServer) error {
	for rows := 0; ; {
		message, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return stream.SendAndClose(&pb.FitStreamResponse{Rows: int64(rows)})
		}
		if err != nil {
			return err
		}
		rows += client.Rows(message.Table)
	}
}

// move records the messages that the client cuts table into, and times sending them to the sink with plain stubs.
func move(ctx context.Context, table *pb.Table) result {
	var r recorder
	recorded := must(client.Dial(*address, client.Config{DialOptions: []grpc.DialOption{grpc.WithStreamInterceptor(r.intercept)}}))
	must(recorded.FitStream(ctx, &pb.FitRequest{Spec: spec()}, client.Tables(table)))

	bare := pb.NewRegressionServiceClient(dialBare())
	return timed(func() []float64 {
		stream := must(bare.FitStream(ctx))
		for _, message := range r.messages {
			check(stream.SendMsg(message))
		}
		if rows := must(stream.CloseAndRecv()).Rows; int(rows) != client.Rows(table) {
			log.Panicf("the sink got %d rows of %d", rows, client.Rows(table))
		}
		return nil
	})
}

func dialBare() *grpc.ClientConn {
	return must(grpc.NewClient(*address, grpc.WithTransportCredentials(insecure.NewCredentials())))
}

// A recorder keeps what is sent on one stream.
type recorder struct {
	grpc.ClientStream
	messages []any
}

func (r *recorder) intercept(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	r.ClientStream = must(open(ctx, desc, conn, method, options...))
	return r, nil
}

func (r *recorder) SendMsg(message any) error {
	r.messages = append(r.messages, message)
	return r.ClientStream.SendMsg(message)
}
