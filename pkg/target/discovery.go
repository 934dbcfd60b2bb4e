package target

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	apidiscoveryv2 "k8s.io/api/apidiscovery/v2"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
)

// APIs is what a cluster served at one moment. It is shared, and so never modified.
type APIs struct {
	// Mapper maps kinds to resources.
	Mapper meta.RESTMapper
	// Versions holds each "group/version" and "group/version/Kind", as Helm's capabilities list them.
	Versions []string

	// unavailable holds the aggregated APIs whose servers did not answer.
	unavailable map[schema.GroupVersion]error
	etag        string
}

// APIs returns what the cluster serves now. While that has not changed it costs one conditional request, which
// concurrent callers share. Asking the cluster is what makes CRDs count whoever installed them.
func (c *Client) APIs(ctx context.Context) (*APIs, error) {
	asked := time.Now()
	return c.conn.apis.get(ctx, func(f *fetched[*APIs]) bool { return f.started.After(asked) }, c.conn.discover)
}

// Mapping returns the resource of a kind. It asks the cluster only about a kind that it has not seen there.
// An empty version means the preferred one. Only for a kind that is really not served does the error
// satisfy meta.IsNoMatchError.
func (c *Client) Mapping(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	apis, err := c.conn.apis.get(ctx, func(f *fetched[*APIs]) bool { return f.err == nil }, c.conn.discover)
	if err != nil {
		return nil, err
	}
	if mapping, err := apis.mapping(gvk); err == nil {
		return mapping, nil
	}
	if apis, err = c.APIs(ctx); err != nil {
		return nil, err
	}
	return apis.mapping(gvk)
}

func (a *APIs) mapping(gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	mapping, err := a.Mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err == nil {
		return mapping, nil
	}
	for gv := range a.unavailable {
		if gv.Group == gvk.Group && (gvk.Version == "" || gv.Version == gvk.Version) {
			return nil, fmt.Errorf("the server of the API %s is not available", gv)
		}
	}
	return nil, err
}

func (c *connection) discover(last *APIs) (*APIs, error) {
	apis, err := c.discoverAggregated(last)
	if err != nil {
		return nil, fmt.Errorf("discovering the cluster's APIs: %w", err)
	}
	return apis, nil
}

func (c *connection) discoverAggregated(last *APIs) (*APIs, error) {
	ctx := context.Background()
	const accept = discovery.AcceptV2 + "," + discovery.AcceptV1
	header := http.Header{"Accept": {accept}}
	if last != nil && last.etag != "" {
		header.Set("If-None-Match", last.etag)
	}
	groups, err := c.get(ctx, "/apis", header)
	switch {
	case err != nil:
		return nil, err
	case groups.notModified && last != nil:
		return last, nil
	case !strings.Contains(groups.header.Get("Content-Type"), "as=APIGroupDiscoveryList"):
		return c.discoverEachGroup()
	}
	core, err := c.get(ctx, "/api", http.Header{"Accept": {accept}})
	if err != nil {
		return nil, err
	}
	return c.documents.parse(groups.header.Get("ETag"), core.body, groups.body)
}

// discoverEachGroup serves clusters before Kubernetes 1.30, which have no single document to ask about.
func (c *connection) discoverEachGroup() (*APIs, error) {
	client, err := discovery.NewDiscoveryClientForConfigAndClient(c.client.config, &http.Client{Transport: c})
	if err != nil {
		return nil, err
	}
	groups, lists, err := client.ServerGroupsAndResources()
	unavailable, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	return newAPIs(groups, lists, unavailable), nil
}

// documents shares parsed discovery documents: the clusters of a fleet mostly serve the same APIs.
// They are keyed by their content, so no cluster can speak for another.
type documents struct {
	mu     sync.Mutex
	parsed map[[sha256.Size]byte]weak.Pointer[APIs]
}

func newDocuments() *documents {
	return &documents{parsed: map[[sha256.Size]byte]weak.Pointer[APIs]{}}
}

func (d *documents) parse(etag string, core, named []byte) (*APIs, error) {
	key := sha256.Sum256(fmt.Appendf(nil, "%x %x %s", sha256.Sum256(core), sha256.Sum256(named), etag))
	d.mu.Lock()
	apis := d.parsed[key].Value()
	d.mu.Unlock()
	if apis != nil {
		return apis, nil
	}

	var all apidiscoveryv2.APIGroupDiscoveryList
	for _, body := range [][]byte{core, named} {
		var document apidiscoveryv2.APIGroupDiscoveryList
		if err := json.Unmarshal(body, &document); err != nil {
			return nil, err
		}
		all.Items = append(all.Items, document.Items...)
	}
	groupList, lists, unavailable := discovery.SplitGroupsAndResources(all)
	groups := make([]*metav1.APIGroup, len(groupList.Groups))
	for i := range groups {
		groups[i] = &groupList.Groups[i]
	}
	apis = newAPIs(groups, slices.Collect(maps.Values(lists)), unavailable)
	apis.etag = etag

	d.mu.Lock()
	defer d.mu.Unlock()
	if first := d.parsed[key].Value(); first != nil {
		return first, nil
	}
	maps.DeleteFunc(d.parsed, func(_ [sha256.Size]byte, p weak.Pointer[APIs]) bool { return p.Value() == nil })
	d.parsed[key] = weak.Make(apis)
	return apis, nil
}

func newAPIs(groups []*metav1.APIGroup, lists []*metav1.APIResourceList, unavailable map[schema.GroupVersion]error) *APIs {
	var versions []string
	resources := map[string][]metav1.APIResource{}
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
		for _, resource := range list.APIResources {
			versions = append(versions, list.GroupVersion+"/"+resource.Kind)
		}
	}
	var grouped []*restmapper.APIGroupResources
	for _, group := range groups {
		byVersion := map[string][]metav1.APIResource{}
		for _, v := range group.Versions {
			versions = append(versions, v.GroupVersion)
			byVersion[v.Version] = resources[v.GroupVersion]
		}
		grouped = append(grouped, &restmapper.APIGroupResources{Group: *group, VersionedResources: byVersion})
	}
	slices.Sort(versions)
	return &APIs{
		Mapper:      restmapper.NewDiscoveryRESTMapper(grouped),
		Versions:    slices.Clip(slices.Compact(versions)),
		unavailable: unavailable,
	}
}
