package transcript

import "github.com/dsh-gateway/dsh-gateway/seam/driver"

// Sum adds two usages. What neither knows stays unknown.
func Sum(u, v driver.Usage) driver.Usage {
	return driver.Usage{
		InputTokens:       sumKnown(u.InputTokens, v.InputTokens),
		CachedInputTokens: sumKnown(u.CachedInputTokens, v.CachedInputTokens),
		OutputTokens:      sumKnown(u.OutputTokens, v.OutputTokens),
		CostUSD:           sumKnown(u.CostUSD, v.CostUSD),
	}
}

func sumKnown[T int64 | float64](a, b *T) *T {
	switch {
	case b == nil:
		return a
	case a == nil:
		return new(*b)
	}
	return new(*a + *b)
}

// Tokens counts what a budget counts.
func Tokens(u driver.Usage) int64 {
	return *sumKnown(sumKnown(new(int64(0)), u.InputTokens), u.OutputTokens)
}
