package service

import (
	"bufio"
	"encoding/binary"
	"io"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/internal/wire"
	"example.com/gramian/server/internal/fitting"
	"example.com/gramian/server/internal/ledger"
	"example.com/gramian/solver/infer"
)

// Spark is a gramianv1.SparkServiceServer. It trusts its caller, so only a private server has one.
type Spark struct {
	gramianv1.UnimplementedSparkServiceServer
	Service *Service
}

// FitPartitions fits rows that stay in their partitions.
func (spark Spark) FitPartitions(rpc gramianv1.SparkService_FitPartitionsServer) (err error) {
	s, ctx := spark.Service, rpc.Context()
	defer s.finish(ctx, &err)
	first, err := rpc.Recv()
	if err != nil {
		return err
	}
	mode := gramianv1.IfExists_IF_EXISTS_FAIL
	if first.GetStreams() {
		mode = ledger.Add
	}
	target, err := ledger.NewTarget(first.GetModelId(), "", mode)
	if err != nil {
		return err
	}
	answers := bufio.NewReader(&upload{next: func() ([]byte, error) {
		request, err := rpc.Recv()
		return request.GetAnswers(), err
	}})
	run := func(partitions []int, tasks [][]byte, keep bool, take func(int, []byte) error) error {
		if err := sendTasks(rpc, partitions, tasks, keep); err != nil {
			return err
		}
		return takeAnswers(answers, partitions, take)
	}
	cluster := &fitting.Cluster{
		Spec: first.GetSpec(), Partitions: int(first.GetPartitions()), Joins: first.GetJoins(), WaveBytes: first.GetWaveBytes(), Run: run,
	}
	request := fitting.Request{
		Target: target, Spec: first.GetSpec(), Rows: fitting.OnCluster(solverTable(first.GetTable()), cluster), Origins: &ledger.Origins{},
		Solved: func(r ledger.Result, fit *infer.Fit) { s.reader.Adopt(ctx, target.ID, r.UID, r.Version, fit) },
	}
	_, err = s.fitter.Store(ctx, request, s.catalog.Memory.Lease())
	return err
}

func sendTasks(rpc gramianv1.SparkService_FitPartitionsServer, partitions []int, tasks [][]byte, keep bool) error {
	var piece []byte
	for i, task := range tasks {
		piece = binary.BigEndian.AppendUint32(piece, uint32(partitions[i]))
		piece = binary.BigEndian.AppendUint32(piece, uint32(len(task)))
		for piece = append(piece, task...); len(piece) > streamedBytes; piece = piece[streamedBytes:] {
			if err := rpc.Send(&gramianv1.FitPartitionsResponse{Tasks: piece[:streamedBytes], More: true}); err != nil {
				return err
			}
		}
	}
	return rpc.Send(&gramianv1.FitPartitionsResponse{Tasks: piece, Keep: keep})
}

func takeAnswers(answers io.Reader, partitions []int, take func(int, []byte) error) error {
	for _, partition := range partitions {
		answer, err := wire.ReadSized(answers)
		if err != nil {
			return err
		}
		if err := take(partition, answer); err != nil {
			return err
		}
	}
	return nil
}
