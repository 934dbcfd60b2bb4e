package view

import (
	"fmt"
	"regexp"
	"strings"
)

// Fix is one way to end a wait.
type Fix struct {
	// Effect says what the command is for.
	Effect string `json:"effect"`
	// Command is for a POSIX shell, and for the cluster that Strata runs in. Flags may be appended to it.
	Command string `json:"command"`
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
		if s.Plugin && strings.HasPrefix(fixes[i].Command, "strata ") {
			fixes[i].Command = "kubectl " + fixes[i].Command
		}
		fixes[i].Command += s.Flags
	}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote makes one word for a POSIX shell. Much of what goes into a command was written by an App's author.
func Quote(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (t *trail) offer(effect, format string, words ...string) {
	quoted := make([]any, len(words))
	for i, word := range words {
		quoted[i] = Quote(word)
	}
	t.fixes = append(t.fixes, Fix{effect, fmt.Sprintf(format, quoted...)})
}
