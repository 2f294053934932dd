package offline

import (
	"fmt"
	"strings"
	"testing"
)

// Invented articles, each with questions and a phrase of the answering sentence.
var articles = []struct {
	text    string
	answers map[string]string
}{
	{`# Skerry Point lighthouse

The lighthouse was built in 1874 by the engineer Maud Ferrier. She had
earlier worked on harbour walls in the north. Its lamp burned whale oil until
1902, when paraffin took its place.

Three keepers lived on the rock with their families. Supplies came by boat once a month. A storm
in 1931 swept away the landing stage, and the people went without bread for nine weeks.

## Can I visit?

Boats run from May to September.`, map[string]string{
		"Who did the town hire to build the lighthouse?":           "Maud Ferrier",
		"What fuel replaced whale oil in the lamp?":                "1902, when paraffin",
		"How many keepers were living there?":                      "Three keepers",
		"In what year was the landing stage destroyed by weather?": "storm in 1931",
		"How often were supplies delivered?":                       "once a month",
		"Can I visit?":                                             "May to September",
	}},
	{`# Backups

The database is copied every night at 02:30 to a bucket in Malmö. Copies are kept for 35 days.
Restoring one takes about 1,200 seconds, and the team lead must approve it.

- The NAS in the north office holds a second copy.
- Encryption keys are rotated once a year by the engineer on duty.`, map[string]string{
		"How long do we keep copies of the database?": "35 days",
		"Who approves a restore?":                     "team lead",
		"What is in MALMO?":                           "bucket",
		"Where is the ＮＡＳ?":                           "north office",
		"What takes 1200 seconds?":                    "Restoring",
		"How frequently does key rotation happen?":    "once a year",
	}},
	{`# 青岩水库

青岩水库建于1958年，由工程师林素梅主持设计。大坝高四十二米，主要用于灌溉下游的稻田。

每年冬天，约有三千只白鹤从北方飞来，在库区的浅滩上过
冬。当地政府因此禁止了机动船捕鱼。`, map[string]string{
		"青岩水库的设计者是谁？":       "林素梅",
		"大坝有多高？":            "四十二米",
		"有多少白鹤在这里过冬？":       "三千只",
		"为了保护鸟类，政府禁止了什么活动？": "机动船",
	}},
	{`# 面包房

这家面包房由两姐妹在2009年创办。她们每天凌晨四点开始和面，使用的面粉来自北方的一家老磨坊。店里最受欢迎的产品是核桃黑麦面包，每年能卖出三万个。`, map[string]string{
		"面包房是哪一年开业的？":  "2009",
		"面粉是从哪里采购的？":   "老磨坊",
		"哪种产品最受顾客的欢迎？": "核桃",
	}},
	{`白樺駅は一九二六年に開業しました。駅舎を設計したのは建築家の森田ハルです。売店ではｱｲｽｸﾘｰﾑとりんごを売っています。`, map[string]string{
		"駅舎は誰が設計しましたか？":     "森田ハル",
		"アイスクリームはどこで買えますか？": "売店",
	}},
}

func TestOnlyTheRightArticleAnswers(t *testing.T) {
	for home, source := range articles {
		for asked, phrase := range source.answers {
			for i, article := range articles {
				got := ask(t, user(article.text+"\n\nQuestions:\n1. "+asked))
				best, _, _ := strings.Cut(got, "\n")
				if i == home && !strings.Contains(best, phrase) || i != home && got != nothingFound {
					t.Errorf("%s: article %d answers %q", asked, i, got)
				}
			}
		}
	}
}

func TestSeparateParagraphsLendNoContext(t *testing.T) {
	for gap, want := range map[string]string{" ": "The deep well is full.", "\n\n": "The deep well is dry."} {
		got := ask(t, user("The deep well is dry.\n\nOur tour of the western coast ends in Oban."+gap+"The deep well is full.\n\nQuestion: How is Oban's deep well?"))
		if !strings.HasPrefix(got, want) {
			t.Errorf("with the gap %q: got %q, want %q first", gap, got, want)
		}
	}
}

func TestRepeatedSentenceIsGivenOnce(t *testing.T) {
	if got := ask(t, user("Owls hunt.\n\nOwls hunt.\n\nQuestion: Do owls hunt?")); got != "Owls hunt." {
		t.Errorf("got %q", got)
	}
}

func TestRareTermsAreFoundAmongManyQuestions(t *testing.T) {
	const n = 1500 // enough that not every sentence is scored for every question
	var text, questions, want strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&text, "The pump at well %d lifts water.\n\n", i)
		fmt.Fprintf(&questions, "%d. Which pump lifts water at well %d?\n", i, n+1-i)
		fmt.Fprintf(&want, "%d. The pump at well %d lifts water.\n", i, n+1-i)
	}
	if got := ask(t, user(text.String()+"Questions:\n"+questions.String())); got+"\n" != want.String() {
		t.Errorf("got %.200q", got)
	}
}
