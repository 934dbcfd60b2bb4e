package judge

import (
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

const (
	// costLimit bounds one evaluation. A step, a value and bytesPerCost bytes of text cost 1 each.
	costLimit    = 100_000
	bytesPerCost = 10
)

// bySize charges a call for the size of its arguments. CEL's own costs need types that are known beforehand, and without
// them a few steps that each double a value would be cheap.
type bySize struct{}

func (bySize) CallCost(function, _ string, args []ref.Val, _ ref.Val) *uint64 {
	cost := uint64(1)
	for i, arg := range args {
		_, list := arg.(traits.Lister)
		switch {
		case i == 0 && list && function == operators.Add: // A macro's result so far has been paid for.
		case function == "matches", strings.HasPrefix(function, "sets."):
			cost *= weigh(arg)
		default:
			cost += weigh(arg)
		}
	}
	return &cost
}

// weigh stops counting beyond the limit.
func weigh(value ref.Val) uint64 {
	weight := uint64(1)
	switch value := value.(type) {
	case types.String:
		weight += uint64(len(value)) / bytesPerCost
	case types.Bytes:
		weight += uint64(len(value)) / bytesPerCost
	case *types.Optional:
		if value.HasValue() {
			weight += weigh(value.GetValue())
		}
	case traits.Iterable:
		for items := value.Iterator(); weight <= costLimit && items.HasNext() == types.True; {
			item := items.Next()
			if weight += weigh(item); value.(ref.Val).Type() == types.MapType {
				weight += weigh(value.(traits.Indexer).Get(item))
			}
		}
	}
	return weight
}

// boundedStrings replaces the functions whose result can be as large as the product of their arguments. A call is
// charged only after it has been made, which for these is too late.
func boundedStrings() []cel.EnvOption {
	text, tooLarge := cel.StringType, types.NewErr("cost limit exceeded: the text would be too long")
	replace := cel.FunctionBinding(func(args ...ref.Val) ref.Val {
		in, old, with, n := string(args[0].(types.String)), string(args[1].(types.String)), string(args[2].(types.String)), -1
		if len(args) == 4 {
			n = int(args[3].(types.Int))
		}
		if strings.Count(in, old)*len(with) > costLimit*bytesPerCost {
			return tooLarge
		}
		return types.String(strings.Replace(in, old, with, n))
	})
	join := cel.BinaryBinding(func(list, separator ref.Val) ref.Val {
		var parts []string
		for items, length := list.(traits.Lister).Iterator(), 0; items.HasNext() == types.True; {
			part, ok := items.Next().(types.String)
			if !ok {
				return types.NewErr("join: the list holds more than strings")
			}
			if length += len(part) + len(separator.(types.String)); length > costLimit*bytesPerCost {
				return tooLarge
			}
			parts = append(parts, string(part))
		}
		return types.String(strings.Join(parts, string(separator.(types.String))))
	})
	return []cel.EnvOption{
		cel.Function("replace",
			cel.MemberOverload("string_replace_string_string", []*cel.Type{text, text, text}, text, replace),
			cel.MemberOverload("string_replace_string_string_int", []*cel.Type{text, text, text, cel.IntType}, text, replace)),
		cel.Function("join", cel.MemberOverload("list_join_string", []*cel.Type{cel.ListType(text), text}, text, join)),
	}
}
