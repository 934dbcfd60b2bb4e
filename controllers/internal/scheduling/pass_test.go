package scheduling

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	appv1 "strata.dev/strata/api/application/v1alpha1"
	"strata.dev/strata/controllers/internal/appsets"
	"strata.dev/strata/pkg/scheduler"
)

func TestAConfirmationOutlastsOnlyChangesThatItsActionsDoNotRestOn(t *testing.T) {
	const earlier, acting, beside, later = 0, 1, 2, 3
	newPass := func(digest uint64) *pass {
		p := &pass{appSets: &appsets.Wanted{}, Snapshot: &scheduler.Snapshot{Digest: digest}, result: &scheduler.Result{Apps: make([]scheduler.Decision, 4)}}
		for i, layer := range []int{0, 1, 1, 2} {
			p.Apps = append(p.Apps, scheduler.App{Layer: layer})
			p.objects = append(p.objects, &appv1.App{ObjectMeta: metav1.ObjectMeta{UID: types.UID(rune('a' + i))}})
		}
		p.result.Apps[acting].Action = scheduler.Upgrade
		return p
	}
	for name, c := range map[string]struct {
		change  func(*pass)
		covered bool
	}{
		"a later layer is edited":           {func(p *pass) { p.objects[later].Generation++ }, true},
		"an App beside it is edited":        {func(p *pass) { p.objects[beside].Generation++ }, true},
		"an App beside it is admitted":      {func(p *pass) { p.result.Apps[beside].Action = scheduler.Upgrade }, false},
		"the admitted App is edited":        {func(p *pass) { p.objects[acting].Generation++ }, false},
		"the admitted App has new values":   {func(p *pass) { p.objects[acting].Status.DesiredRevision = "new" }, false},
		"an earlier layer has other inputs": {func(p *pass) { p.objects[earlier].Status.Resolution.Inputs = "new" }, false},
		"an earlier layer has a new App":    {func(p *pass) { p.objects[earlier].UID = "new" }, false},
		"an App moves to an earlier layer":  {func(p *pass) { p.Apps[later].Layer = 0 }, false},
	} {
		t.Run(name, func(t *testing.T) {
			second := newPass(2)
			c.change(second)
			NewWithT(t).Expect(newPass(1).covers(second)).To(Equal(c.covered))
		})
	}
}
