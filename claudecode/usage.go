package claudecode

import "github.com/dsh-gateway/dsh-gateway/seam"

// totals is what a conversation has spent so far, by model. A result's own
// usage field is no substitute: some results leave it at zero.
type totals map[string]struct {
	InputTokens, CacheReadInputTokens, CacheCreationInputTokens, OutputTokens int64

	CostUSD   float64
	CostBasis string
}

// A meter turns running totals into the usage of each result.
type meter struct {
	last  totals
	known bool // Whether last can be trusted.
}

func (m *meter) advance(now totals) seam.Usage {
	if len(now) == 0 {
		return seam.Usage{}
	}
	before := *m
	*m = meter{last: now, known: true}
	if !before.known {
		return seam.Usage{}
	}
	var input, cached, output int64
	var cost float64
	guessed := false
	for model, is := range now {
		was := before.last[model]
		read := is.CacheReadInputTokens - was.CacheReadInputTokens
		cached += read
		input += read + is.InputTokens - was.InputTokens + is.CacheCreationInputTokens - was.CacheCreationInputTokens
		output += is.OutputTokens - was.OutputTokens
		cost += is.CostUSD - was.CostUSD
		guessed = guessed || is.CostBasis == "unknown" && is.CostUSD != was.CostUSD
	}
	usage := seam.Usage{InputTokens: &input, CachedInputTokens: &cached, OutputTokens: &output}
	if !guessed {
		usage.CostUSD = &cost
	}
	return usage
}
