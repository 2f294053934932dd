// Package storetest checks that an implementation of [store.Store] keeps the
// interface's promises, with those of its journal and its memory.
package storetest

import (
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/memory/memorytest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/journaltest"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/internal/sample"
)

// An Opener opens one store, each time as another process would. The end of the test closes it.
type Opener func(store.Options) store.Store

var checks = map[string]func(*testing.T, Opener){
	"a summary covers every attempt and child":        aSummaryCoversEveryAttemptAndChild,
	"a live run is not taken over":                    aLiveRunIsNotTakenOver,
	"a root whose ending is lost is interrupted":      aRootWhoseEndingIsLostIsInterrupted,
	"pages of runs neither skip nor repeat":           pagesOfRunsNeitherSkipNorRepeat,
	"a hand-off stays within its tenant and task":     lastHandoffStaysWithinItsTenantAndTask,
	"any bytes can name a run":                        anyBytesCanNameARun,
	"spending follows stakes and outcomes":            spendingFollowsStakesAndOutcomes,
	"filters pick the same runs to list and to prune": filtersPickTheSameRunsToListAndToPrune,
	"pruning takes what is a run's, and no more":      pruningTakesWhatIsARuns,
	"pruning drops the memory of a run or a task":     pruningDropsWhatEndsWithARunOrATask,
	"pruning by age spares a task with newer entries": pruningByAgeSparesATaskWithNewerEntries,
	"the journal quota stops one tenant":              theJournalQuotaStopsOneTenantUntilItPrunes,
	"one run gets a share of the quotas":              oneRunGetsAShareOfTheQuotas,
	"a reply is kept past the quota":                  aReplyThatWasPaidForIsKeptPastTheQuota,
	"a module counts once for each tenant":            aModuleCountsOnceForEachTenant,
	"the artifact quota refuses saves and then runs":  theArtifactQuotaRefusesSavesAndThenRuns,
	"a conversation grows with its new text":          aConversationGrowsWithItsNewText,
	"large replies are stored once":                   largeRepliesAreStoredOnceAndCompressed,
	"forks and resumed runs share the history":        forksAndResumedRunsShareTheHistory,
	"tenants share no text":                           aTenantLearnsNothingFromWhatAnotherStored,
	"an item is written over its own version":         anItemIsWrittenOverItsOwnVersion,
	"items are listed in byte order":                  itemsAreListedInByteOrder,
	"an item keeps its module":                        anItemKeepsItsModule,
	"events are numbered without gaps":                eventsAreNumberedWithoutGaps,
}

// Run runs each check as a subtest, on an empty store from newStore.
func Run(t *testing.T, newStore func(*testing.T) Opener) {
	t.Run("journal", func(t *testing.T) {
		journaltest.Run(t, func(t *testing.T) journal.Journal { return newStore(t)(store.Options{}) })
	})
	t.Run("memory", func(t *testing.T) {
		memorytest.Run(t, func(t *testing.T, quota abi.Size) memory.Store {
			return newStore(t)(store.Options{MemoryQuota: quota}).Memory()
		})
	})
	for _, name := range slices.Sorted(maps.Keys(checks)) {
		t.Run(name, func(t *testing.T) { checks[name](t, newStore(t)) })
	}
}

var must = sample.NoError

func wantError(t *testing.T, what string, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("%s: got %v, want %v", what, err, want)
	}
}

// errorOf drops a call's result.
func errorOf[T any](_ T, err error) error { return err }
