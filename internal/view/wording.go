package view

import (
	"regexp"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/pkg/inputs"
)

// This file holds all that this package reads out of the words of a message, for the facts that a status has no field
// for. The tests feed it the words of the packages that write them, so that a rewording there fails here.
// They cannot reach the deployer, so nothing here may depend on its words, only on the objects that it names.

// faultyInput is the object that a resolution's problem is about.
type faultyInput struct {
	inputs.Key
	fault inputFault
}

type inputFault int

const (
	// inputUnusable is an object that exists, but holds bad values or leads to no chart.
	inputUnusable inputFault = iota
	valuesMissing
	credentialsMissing
)

// The pattern leaves the end open, since the deployer may add a remark.
var inputPattern = regexp.MustCompile(
	`^(ConfigMap|Secret|Catalog) ([a-z0-9-]+)/([a-z0-9.-]+)(?::|, which holds (values|the credentials)[^,]*, was not found)`)

// faultyInputIn reads the problems of the packages inputs, values and catalog.
func faultyInputIn(message string) (faultyInput, bool) {
	match := inputPattern.FindStringSubmatch(message)
	if match == nil {
		return faultyInput{}, false
	}
	input := faultyInput{Key: inputs.Key{Kind: inputs.Kind(match[1]), Namespace: match[2], Name: match[3]}}
	switch match[4] {
	case "values":
		input.fault = valuesMissing
	case "the credentials":
		input.fault = credentialsMissing
	}
	return input, true
}

// namesKubeConfig reports whether an obstacle is about the kubeconfig's Secret, as opposed to the cluster behind it.
// The obstacle's reason tells a missing Secret from a refused one, so no other word of the message matters.
func namesKubeConfig(message string, s *appv1.AppStatus) bool {
	secret := inputs.Key{Kind: inputs.KindSecret, Namespace: s.ClusterNamespace, Name: s.KubeConfigSecret}
	return s.KubeConfigSecret != "" && strings.Contains(message, secret.String())
}

// The rest reads the scheduler's messages, for a reader on whose behalf it cannot be asked.

func saysClusterIsPaused(message string) bool {
	return strings.Contains(message, "paused by the annotation "+appv1.PausedAnnotation+" on ClusterLayers ")
}

// pausingPolicyIn returns "" if something else has paused the App.
func pausingPolicyIn(message string) string {
	_, rest, _ := strings.Cut(message, "paused by the policy ")
	name, _, _ := strings.Cut(rest, ";")
	return name
}

// holdingLayerIn returns "" for a layer of the platform, which is not the reader's layer of that name.
func holdingLayerIn(message string) string {
	rest, ok := strings.CutPrefix(message, "waiting for layer ")
	if end := strings.IndexAny(rest, ": "); ok && end >= 0 {
		return rest[:end]
	}
	return ""
}

// mention is a word that may be an App's name, and what follows it in brackets.
type mention struct{ name, detail string }

var mentionPattern = regexp.MustCompile(`([^ ,;]+)(?: \(([^)]*)\))?`)

// mentionsIn reads a wait for dependencies, a batch or other uninstalls.
func mentionsIn(message string) (mentions []mention) {
	// What comes before "waiting for" or a colon names layers, whose names Apps may share.
	list := message[strings.LastIndex(message, ":")+1:]
	if _, after, ok := strings.Cut(list, "waiting for "); ok {
		list = after
	}
	for _, match := range mentionPattern.FindAllStringSubmatch(list, -1) {
		mentions = append(mentions, mention{match[1], match[2]})
	}
	return mentions
}

// blockerName returns the App that a blocker in a ClusterLayers is about, if it is about one.
func blockerName(text string) string {
	name, _, _ := strings.Cut(text, " ")
	return name
}

// blockerTone judges a blocker of which only the text in a ClusterLayers is known.
func blockerTone(text string) Tone {
	_, detail, explained := strings.Cut(strings.TrimSuffix(text, ")"), " (")
	switch {
	case appv1.Reason(detail).IsTrouble():
		return ToneTrouble
	case explained, strings.Contains(text, " "):
		return ToneHeld
	}
	return ToneActive
}
