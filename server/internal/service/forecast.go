package service

import (
	"context"

	"example.com/gramian/solver/infer"
)

// NewestForecast returns the forecast of a model's newest step, for its metrics.
func (s *Service) NewestForecast(ctx context.Context, id string) (infer.Forecast, error) {
	return s.reader.NewestForecast(ctx, id)
}
