package server

import (
	"context"
	"errors"
	"time"

	"google.golang.org/grpc/health/grpc_health_v1"

	gramianv1 "example.com/gramian/gen/go/gramian/v1"
	"example.com/gramian/server/store"
)

const probeInterval = time.Second

// storeState is what a store can do.
type storeState int

const (
	storeUp storeState = iota
	storeReadOnly
	storeDown
)

// followStore keeps the health status equal to the store's until ctx ends.
func (s *Server) followStore(ctx context.Context) {
	ticker := time.NewTicker(probeInterval)
	defer ticker.Stop()
	for last := storeUp; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := s.store.Ping(ctx)
		state := stateAfter(err)
		if ctx.Err() != nil || state == last {
			continue
		}
		last = state
		s.setHealth(state)
		switch state {
		case storeUp:
			s.logger.Info("the store is back")
		case storeReadOnly:
			s.logger.Error("the store is read-only, so writes fail")
		case storeDown:
			s.logger.Error("the store is down", "error", err)
		}
	}
}

func stateAfter(ping error) storeState {
	switch {
	case ping == nil:
		return storeUp
	case errors.Is(ping, store.ErrReadOnly):
		return storeReadOnly
	}
	return storeDown
}

// setHealth keeps a server ready while it can predict. All replicas share the
// store, so taking them out of service would help no write and stop every read.
func (s *Server) setHealth(state storeState) {
	status := grpc_health_v1.HealthCheckResponse_SERVING
	if state == storeDown {
		status = grpc_health_v1.HealthCheckResponse_NOT_SERVING
	}
	s.health.SetServingStatus("", status)
	s.health.SetServingStatus(gramianv1.RegressionService_ServiceDesc.ServiceName, status)
	if state == storeUp {
		s.metrics.storeUp.Set(1)
	} else {
		s.metrics.storeUp.Set(0)
	}
}
