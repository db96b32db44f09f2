package design

// WithLevelOrders returns a design that has the same sums, and lists their levels in another order.
func (d *Design) WithLevelOrders(orders map[string][]string) *Design {
	reordered := *d
	reordered.spec.LevelOrders = orders
	return &reordered
}
