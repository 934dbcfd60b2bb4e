package policy

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Limit caps how many things upgrade at once. The zero Limit stands for the cluster's count of ready nodes.
type Limit struct {
	Count, Percent int
}

// Limits all apply at once. An empty list limits nothing.
type Limits []Limit

// Of returns how many of total may upgrade at once, which is at least 1.
func (ls Limits) Of(total, readyNodes int) int {
	least := math.MaxInt
	for _, l := range ls {
		switch {
		case l.Count > 0:
			least = min(least, l.Count)
		case l.Percent > 0:
			least = min(least, total*l.Percent/100)
		default:
			least = min(least, readyNodes)
		}
	}
	return max(least, 1)
}

func parseLimit(field string, value *intstr.IntOrString) (*Limit, error) {
	if value == nil {
		return nil, nil
	}
	if value.Type == intstr.Int && value.IntVal > 0 {
		return &Limit{Count: int(value.IntVal)}, nil
	}
	if digits, ok := strings.CutSuffix(value.StrVal, "%"); ok {
		if percent, err := strconv.Atoi(digits); err == nil && percent >= 1 && percent <= 100 {
			return &Limit{Percent: percent}, nil
		}
	}
	return nil, fmt.Errorf("%s: %q is neither a number of at least 1 nor a percentage from 1%% to 100%%", field, value)
}
