package view

import (
	"fmt"
	"regexp"
	"strings"

	appv1 "strata.dev/strata/api/application/v1alpha1"
)

// Fix is one way to end a wait.
type Fix struct {
	// Effect says what the command is for.
	Effect string `json:"effect"`
	// Command is for a POSIX shell, and for the cluster that Strata runs in. Flags may be appended to it.
	Command string `json:"command"`
	// Cluster is set if Command is for that target cluster instead, and needs its kubeconfig.
	Cluster string `json:"cluster,omitempty"`
}

// Shell says how the reader's commands are spelt.
type Shell struct {
	// Plugin is set if strata is run as "kubectl strata".
	Plugin bool
	// Flags make a command reach the same cluster. Each has a space before it.
	Flags string
}

// Adapt rewrites the fixes' commands.
func (s Shell) Adapt(fixes []Fix) {
	for i := range fixes {
		if fixes[i].Cluster == "" {
			fixes[i].Command = s.Spell(fixes[i].Command)
		}
	}
}

// Spell returns a command as the reader must type it.
func (s Shell) Spell(command string) string {
	if s.Plugin && strings.HasPrefix(command, "strata ") {
		command = "kubectl " + command
	}
	return command + s.Flags
}

// ApproveCommand approves the revision that is pending on the App, and no later one.
func ApproveCommand(app *appv1.App) string {
	return commandf("strata approve %s -n %s --revision %s", app.Name, app.Namespace, string(app.Status.DesiredRevision))
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes one word for a POSIX shell. Much of what goes into a command was written by an App's author.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func commandf(format string, words ...string) string {
	quoted := make([]any, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	return fmt.Sprintf(format, quoted...)
}
