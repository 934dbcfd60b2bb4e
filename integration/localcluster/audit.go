package localcluster

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"k8s.io/client-go/rest"
)

const (
	auditedGroup = "audited"
	auditLog     = "audit.log"
)

// auditPolicy logs a request as it arrives, so it is in the log before it can have any effect.
const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules:
  - level: Metadata
    userGroups: [` + auditedGroup + `]
`

// Request is one request that the API server received.
type Request struct {
	Verb string `json:"verb"`
	URI  string `json:"requestURI"`
}

// IsWrite reports whether the request asked for a change, even one that changed nothing.
func (r Request) IsWrite() bool {
	return slices.Contains([]string{"create", "update", "patch", "delete", "deletecollection"}, r.Verb)
}

// AuditedConfig returns a way in as an administrator of that name, whose Requests the API server logs.
func (c *Cluster) AuditedConfig(user string) (*rest.Config, error) {
	return c.UserConfig(user, "system:masters", auditedGroup)
}

// Requests returns all that a user of AuditedConfig has asked for, oldest first.
func (c *Cluster) Requests(user string) ([]Request, error) {
	log, err := os.ReadFile(c.plane.path(auditLog))
	if err != nil {
		return nil, fmt.Errorf("reading the audit log: %w", err)
	}
	var requests []Request
	for line := range bytes.Lines(log) {
		// A line without its end is still being written.
		if !bytes.HasSuffix(line, []byte("\n")) || !bytes.Contains(line, fmt.Appendf(nil, `"username":%q`, user)) {
			continue
		}
		var request Request
		if err := json.Unmarshal(line, &request); err != nil {
			return nil, fmt.Errorf("reading the audit log: %w", err)
		}
		requests = append(requests, request)
	}
	return requests, nil
}
