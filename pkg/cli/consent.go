package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	priorityv1 "strata.dev/strata/api/apppriority/v1alpha1"
	"strata.dev/strata/internal/console"
	"strata.dev/strata/internal/member"
	"strata.dev/strata/internal/ordered"
	"strata.dev/strata/internal/view"
	"strata.dev/strata/pkg/pause"
	"strata.dev/strata/pkg/policy"
	"strata.dev/strata/pkg/readiness"
)

// consent is an annotation by which a person lets one revision of an App go ahead.
type consent struct {
	verb, done string
	// A new value of renewal makes a spent annotation count again.
	annotation, renewal string
	// unspent returns the revision that the App has this consent for, if any.
	unspent func(*appv1.App) appv1.Revision
	// refusal says why the consent would have no effect on an App that has a change pending.
	refusal func(*appv1.App) error
}

var (
	approval = consent{"approve", "approved", appv1.ApprovedAnnotation, appv1.ApprovedAtAnnotation, (*appv1.App).Approved, func(app *appv1.App) error {
		switch {
		case app.Spec.AutoUpgrades():
			return errors.New("it needs no approval, since spec.autoUpgrade is not false")
		case !hasSucceeded(app):
			return errors.New("it needs no approval, since it has no successful release yet")
		}
		return nil
	}}
	override = consent{"override", "overridden", appv1.OverrideAnnotation, appv1.OverrideAtAnnotation, (*appv1.App).Overridden, func(*appv1.App) error { return nil }}
)

// conflictBackoff outlasts the bursts of status writes that a rollout makes.
var conflictBackoff = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

func newApproveCommand(env *environment) *cobra.Command {
	return approval.command(env, "Approve the pending upgrade of an App that has autoUpgrade off",
		`The upgrade still waits for earlier layers, its batch, stages and windows. A later change needs a new approval,
and so does the same one once it has been Deployed.`)
}

func newOverrideCommand(env *environment) *cobra.Command {
	return override.command(env, "Let an App's pending change past its dependencies, gates, batches, stages and windows",
		`Only the revision that is pending now goes ahead, and only once. It does not pass a pause, a missing approval,
a rollback, or a policy or window that has allowOverride: false.`)
}

// consentResult is what approve and override print as data.
type consentResult struct {
	Namespace  string         `json:"namespace"`
	Name       string         `json:"name"`
	Annotation string         `json:"annotation"`
	Revision   appv1.Revision `json:"revision"`
	Changed    bool           `json:"changed"`
}

func (c consent) command(env *environment, short, long string) *cobra.Command {
	cmd := &cobra.Command{
		Use:               c.verb + " APP",
		Short:             short,
		Long:              short + ".\n\n" + long,
		Args:              oneArgument("App"),
		ValidArgsFunction: env.completeApps,
	}
	revision := cmd.Flags().String("revision", "", "refuse unless this is the pending revision (status.desiredRevision)")
	out := addOutputFlag(cmd, formatText)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// An unset variable in a script must not turn the check off.
		if cmd.Flags().Changed("revision") && *revision == "" {
			return usagef("--revision is empty")
		}
		kube, app, err := env.findMember(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		key := client.ObjectKeyFromObject(app)
		app, changed, err := c.give(cmd.Context(), kube, app, appv1.Revision(*revision))
		if err != nil {
			return fmt.Errorf("cannot %s %s: %w", c.verb, key, err)
		}
		if out.isData() {
			return out.writeData(env.Out, consentResult{app.Namespace, app.Name, c.annotation, app.Status.DesiredRevision, changed})
		}
		text := c.describe(app, changed, env.shell(), time.Now())
		if c.annotation == override.annotation {
			text += describeFirmLayers(cmd.Context(), kube, app)
		}
		_, err = io.WriteString(env.Out, console.Text(text))
		return err
	}
	return cmd
}

// give sets the annotation to the revision, or if that is empty to the one pending on the App as it was read.
// It returns the App as it was judged, and whether the annotation had to be changed.
func (c consent) give(ctx context.Context, kube client.Client, app *appv1.App, revision appv1.Revision) (*appv1.App, bool, error) {
	if revision == "" {
		revision = app.Status.DesiredRevision
	}
	changed, reread := false, false
	err := retry.RetryOnConflict(conflictBackoff, func() error {
		if reread {
			fresh, err := readMember(ctx, kube, client.ObjectKeyFromObject(app))
			if err != nil {
				return err
			}
			app = fresh
		}
		reread = true
		if err := c.check(app, revision); err != nil || c.given(app) {
			return err
		}
		annotated := app.DeepCopy()
		metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, c.annotation, string(revision))
		if !c.given(annotated) {
			metav1.SetMetaDataAnnotation(&annotated.ObjectMeta, c.renewal, time.Now().UTC().Format(time.RFC3339Nano))
		}
		// Without the lock, this could overwrite someone's consent to a newer revision.
		patch, err := client.MergeFromWithOptions(app, client.MergeFromWithOptimisticLock{}).Data(annotated)
		if err == nil {
			err = kube.Patch(ctx, ordered.Object(annotated), client.RawPatch(types.MergePatchType, patch))
		}
		changed = err == nil
		return err
	})
	return app, changed, err
}

func readMember(ctx context.Context, kube client.Reader, key types.NamespacedName) (*appv1.App, error) {
	if !member.IsHelmRelease(key.Name) {
		app := &appv1.App{}
		return app, kube.Get(ctx, key, app)
	}
	r := ordered.Release{HelmRelease: &helmv2.HelmRelease{}}
	err := kube.Get(ctx, ordered.ObjectKey(key), r.HelmRelease)
	return r.App(), err
}

func (c consent) given(app *appv1.App) bool { return c.unspent(app) == app.Status.DesiredRevision }

// check says why the consent cannot be given to the revision.
func (c consent) check(app *appv1.App, revision appv1.Revision) error {
	s := &app.Status
	switch {
	case app.DeletionTimestamp != nil:
		return errors.New("it is being deleted")
	case s.ObservedGeneration != app.Generation:
		return fmt.Errorf("its status does not describe generation %d yet, so the pending revision is not known; "+
			"try again, and check that the controller is running", app.Generation)
	case s.Resolution.Problem != nil:
		return fmt.Errorf("it has no revision to deploy: %s", s.Resolution.Problem.Message)
	case s.DesiredRevision == "":
		return fmt.Errorf("it has no revision to deploy: %s", s.Ready().Message)
	case s.DesiredRevision != revision:
		return fmt.Errorf("the pending revision is now %s, not %s; look at the change again", s.DesiredRevision, revision)
	case readiness.Current(s):
		return fmt.Errorf("nothing is pending: revision %s (version %s) is deployed", s.DeployedRevision, s.Version)
	case new(member.Of(s)).State() == member.RolledBack:
		return fmt.Errorf("revision %s was rolled back, and only `strata redeploy` has it tried again", s.DesiredRevision)
	case c.given(app):
		return nil
	case s.InFlight() && s.AdmittedRevision == s.DesiredRevision:
		return fmt.Errorf("nothing is pending: revision %s is already admitted (%s)", s.AdmittedRevision, s.Ready().Message)
	}
	return c.refusal(app)
}

// hasSucceeded reports whether the App has had a successful release, which is what an approval protects.
func hasSucceeded(app *appv1.App) bool {
	return app.Status.DeployedRevision != "" || meta.IsStatusConditionTrue(app.Status.Conditions, appv1.ConditionUpgradePending)
}

// describe says what was let through, and what on the App itself still holds it.
func (c consent) describe(app *appv1.App, changed bool, shell view.Shell, now time.Time) string {
	var b strings.Builder
	done := c.done
	if !changed {
		done = "already " + done
	}
	fmt.Fprintf(&b, "%s/%s %s: revision %s", app.Namespace, app.Name, done, app.Status.DesiredRevision)
	if app.Status.Resolution.Chart != nil {
		fmt.Fprintf(&b, " (%s)", view.PendingChange(&app.Status))
	}
	b.WriteString("\n")
	if p := pause.Of(app.Annotations); p.Holds(now) {
		fmt.Fprintf(&b, "It is still paused by %s.\n", p)
	} else if ready := app.Status.Ready(); ready.Reason == string(appv1.ReasonPaused) {
		fmt.Fprintf(&b, "It is still %s.\n", ready.Message)
	}
	if c.annotation != approval.annotation && approval.refusal(app) == nil && !approval.given(app) {
		fmt.Fprintf(&b, "It still needs approval: %s\n", shell.Spell(view.ApproveCommand(app)))
	}
	return b.String()
}

// describeFirmLayers names the layers that an override does not pass. It says nothing to someone who may not read
// policies: the annotation is set by now, and that must not look like a failure.
func describeFirmLayers(ctx context.Context, kube client.Reader, app *appv1.App) string {
	var policies priorityv1.AppPriorityList
	if err := kube.List(ctx, &policies); err != nil {
		return ""
	}
	var b strings.Builder
	own := policy.RankOf(app.Status.Priority)
	for _, layer := range policy.Compile(policies.Items).For(app.Status.Cluster) {
		switch {
		case layer.AllowOverride:
		case layer.Rank < own:
			fmt.Fprintf(&b, "It still waits whenever layer %s holds: that has allowOverride: false.\n", layer.Name)
		case layer.Rank == own && len(layer.Batch)+len(layer.Clusters) > 0:
			fmt.Fprintf(&b, "It still waits for its batch: layer %s has allowOverride: false.\n", layer.Name)
		case layer.Rank == own && layer.Staged:
			fmt.Fprintf(&b, "It still waits for earlier stages: layer %s has allowOverride: false.\n", layer.Name)
		}
	}
	return b.String()
}
