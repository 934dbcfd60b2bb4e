package manifest

import (
	"regexp"
	"time"
)

var percentage = regexp.MustCompile(`^(100|[1-9][0-9]?)%$`)

// rules holds a twin of each CEL rule that the CRDs apply to a new object. The API server's own validation is
// not used: linking it adds 5 MiB to the peak memory of the controller, which is the same binary, and halves the speed
// of plan. A test fails if a rule has no twin.
var rules = map[string]func(self *node) bool{
	`duration(self) > duration('0s')`: func(self *node) bool {
		d, err := time.ParseDuration(self.text)
		return err == nil && d > 0
	},
	`!has(self.batchSize) || (has(self.type) && self.type == 'InBatches')`: func(self *node) bool {
		return self.textAt("batchSize") == "" || self.textAt("type") == "InBatches"
	},
	`size(self.metadata.name) <= 63`: func(self *node) bool { return len(self.textAt("metadata", "name")) <= 63 },
	`!has(self.recreate)`:            func(self *node) bool { return self.textAt("recreate") == "" },
	`type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')`: func(self *node) bool {
		if number, ok := self.value.(int64); ok {
			return number >= 1 && number <= 1000000
		}
		return percentage.MatchString(self.text)
	},
	`(has(self.repositories) && size(self.repositories) > 0) || (has(self.storage) && size(self.storage.URL) > 0)`: func(self *node) bool {
		return len(self.get("repositories").entries()) > 0 || self.textAt("storage", "URL") != ""
	},
}
