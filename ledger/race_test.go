package ledger_test

import (
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

const (
	raceSeeds = 40
	// A leaf's calls use at most this much, and ask for caps of up to greatestCap.
	callsPerLeaf, greatestPrompt, greatestCompletion = 3, 100, 60
	greatestCap                                      = 20_000
	smallestCap                                      = 16
)

// No parent keeps anything back here, so the auditor can judge every refusal.
func TestScarceBudgetIsNeverOverspentOrRefusedEarly(t *testing.T) {
	forEachRace(t, func(r *race) {
		r.limitAtRandom(r.root)
		r.run(r.root)
		if r.refused == 0 {
			r.t.Error("the budget never ran out")
		}
	})
}

func TestParentsReportWhenChildrenExhaustTheBudget(t *testing.T) {
	forEachRace(t, func(r *race) {
		r.root.limit = r.budget(5000 + r.random.Int64N(4000))
		r.keepBack, r.unjudged = true, true
		r.run(r.root)
		if r.refused == 0 {
			r.t.Error("the budget never ran out")
		}
	})
}

func TestNoCallFailsOnTokensThatWereOnlyReserved(t *testing.T) {
	forEachRace(t, func(r *race) {
		r.root.limit = r.budget(r.leaves * callsPerLeaf * (greatestPrompt + greatestCompletion) * 2)
		r.keepBack = true
		r.run(r.root)
		if r.refused > 0 || r.root.calls != r.leaves*callsPerLeaf+r.parents {
			r.t.Errorf("%d calls were refused and %d made", r.refused, r.root.calls)
		}
	})
}

// A race is a random tree whose leaves all call at once.
type race struct {
	auditor
	seed            uint64
	random          *rand.Rand
	books           ledger.Ledger
	root            *node
	leaves, parents int64
	// keepBack makes parents count their children, and report after them.
	keepBack bool
}

// forEachRace runs in a bubble, where a call that waits for ever fails the test at once.
func forEachRace(t *testing.T, check func(*race)) {
	for seed := range uint64(raceSeeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := &race{auditor: auditor{t: t}, seed: seed, random: rand.New(rand.NewPCG(seed, 0)), books: ledger.NewMemory(), root: &node{id: "0"}}
				r.grow()
				check(r)
			})
		})
	}
}

func (r *race) grow() {
	adopt := func(parent *node) *node {
		child := &node{id: parent.id + "." + strconv.Itoa(len(parent.children)), parent: parent}
		parent.children = append(parent.children, child)
		return child
	}
	parents := []*node{r.root}
	for range r.random.IntN(10) {
		parents = append(parents, adopt(parents[r.random.IntN(len(parents))]))
	}
	r.parents, r.leaves = int64(len(parents)), 64+r.random.Int64N(33)
	for i := range r.leaves {
		if i < r.parents {
			adopt(parents[i])
		} else {
			adopt(parents[r.random.IntN(len(parents))])
		}
	}
}

// budget limits tokens, or money for about as many, or both.
func (r *race) budget(tokens int64) spend {
	return []spend{{tokens: tokens}, {micros: tokens * 6}, {tokens, tokens * 6}}[r.random.IntN(3)]
}

func (r *race) limitAtRandom(n *node) {
	if n == r.root {
		n.limit = r.budget(2000 + r.random.Int64N(8000))
	} else if r.random.IntN(3) == 0 {
		n.limit = r.budget(50 + r.random.Int64N(3000))
	}
	for _, child := range n.children {
		r.limitAtRandom(child)
	}
}

func (r *race) run(n *node) {
	r.open(n)
	r.work(n)
}

func (r *race) open(n *node) {
	account := ledger.Account{ID: n.id, Limits: abi.Limits{Tokens: n.limit.tokens, Cost: float64(n.limit.micros) / 1e6}}
	if n.parent != nil {
		account.Parent = n.parent.id
	}
	r.check(r.books.Open(r.t.Context(), account))
	if r.keepBack {
		r.check(r.books.Count(r.t.Context(), n.id, "children", ledger.Children, int64(len(n.children))))
	}
	for _, child := range n.children {
		r.open(child)
	}
}

func (r *race) work(n *node) {
	hash := fnv.New64()
	hash.Write([]byte(n.id))
	random := rand.New(rand.NewPCG(r.seed, hash.Sum64()))
	var children sync.WaitGroup
	for _, child := range n.children {
		children.Go(func() { r.work(child) })
	}
	children.Wait()
	if len(n.children) == 0 {
		for i := range callsPerLeaf {
			r.call(n, strconv.Itoa(i), 1+random.Int64N(greatestPrompt), random)
		}
	} else if r.keepBack && !r.call(n, "report", 1, random) {
		r.t.Errorf("the parent %s could not report", n.id)
	}
	bill, err := r.books.Close(r.t.Context(), n.id)
	r.check(err)
	r.checkBill(n, bill)
}

func (r *race) call(n *node, id string, prompt int64, random *rand.Rand) (made bool) {
	asked := smallestCap + random.Int64N(greatestCap)
	granted, err := r.books.Reserve(r.t.Context(), n.id, ledger.Call{ID: id, Prompt: prompt, MaxCompletion: asked, Price: racePrice})
	if errors.Is(err, abi.TokensExceeded) || errors.Is(err, abi.CostExceeded) {
		r.refuse(n, spendOf(prompt, 0, smallestCap), err)
		return false
	}
	if err != nil || granted < smallestCap || granted > asked {
		r.t.Errorf("%s asked for a cap of %d, and got %d and the error %v", n.id, asked, granted, err)
		return false
	}
	worst := spendOf(prompt, 0, granted)
	r.send(n, worst)
	// On the bubble's clock this takes no time, and orders the replies by the seed.
	time.Sleep(time.Duration(random.IntN(4)) * time.Second)
	use := ledger.Use{ID: id, Prompt: prompt, Cached: random.Int64N(prompt + 1), Completion: min(granted, random.Int64N(greatestCompletion+1))}
	r.bill(n, worst, spendOf(use.Prompt, use.Cached, use.Completion))
	r.check(r.books.Settle(r.t.Context(), n.id, use, nil))
	return true
}

func (r *race) check(err error) {
	if err != nil {
		r.t.Error(err)
	}
}
