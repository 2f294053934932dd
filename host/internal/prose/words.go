package prose

import (
	"strings"

	"github.com/kljensen/snowball/english"
)

// moreStopWords adds to Snowball's list, which lacks most modal verbs and the
// halves of contractions.
var moreStopWords = wordSet(`would could shall might must also whose whether however although though upon
	within none please tell d ll m re ve didn doesn isn wasn aren weren hasn hadn`)

func isStopWord(word string) bool { return english.IsStopWord(word) || moreStopWords[word] }

// vagueWords say what sort of answer is wanted, and the answer seldom repeats them.
var vagueWords = wordSet(`many much long often old far name named called known term type types kind kinds sort
	example year date time number amount place person people thing one another use used mean means
	happen happened happens get explain describe find according`)

// unspacedStopWords blanks Chinese and Japanese question words and particles.
// Where one starts with another, the longer comes first.
var unspacedStopWords = blanker(`什么时候 什麼時候 为什么 為什麼 什么 什麼 怎么样 怎么 怎麼 怎样 怎樣 如何 为何 為何
	何时 何時 有多少 有多久 有多 多少 多久 为了 為了 哪一 哪个 哪個 哪些 哪里 哪裡 哪儿 哪种 哪 谁 誰 是否 请问 請問 吗 嗎 呢 的 了 是 在 和 被
	でしょうか でしたか ましたか ですか ますか でした ました です ます ください について
	いくら いくつ いつ どこ だれ なぜ どれ どの どんな どう`)

// irregularForms lets "Who built it?" and "When did they build it?" meet, which
// a stemmer cannot. Forms that are often other words ("found", "left") stay out.
var irregularForms = formsToBase(`become:became begin:began,begun break:broke,broken bring:brought build:built
	buy:bought catch:caught choose:chose,chosen come:came draw:drew,drawn drive:drove,driven eat:ate,eaten
	fall:fell,fallen fight:fought fly:flew,flown give:gave,given go:went,gone grow:grew,grown hold:held keep:kept
	know:knew,known lead:led lose:lost make:made mean:meant meet:met pay:paid rise:risen run:ran say:said
	see:seen seek:sought sell:sold send:sent sing:sang,sung sink:sank,sunk speak:spoke,spoken spend:spent
	stand:stood steal:stole,stolen strike:struck take:took,taken teach:taught think:thought throw:threw,thrown
	wear:wore,worn win:won write:wrote,written child:children man:men woman:women foot:feet tooth:teeth`)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func blanker(words string) *strings.Replacer {
	var replacements []string
	for word := range strings.FieldsSeq(words) {
		replacements = append(replacements, word, " ")
	}
	return strings.NewReplacer(replacements...)
}

func formsToBase(entries string) map[string]string {
	bases := map[string]string{}
	for entry := range strings.FieldsSeq(entries) {
		base, forms, _ := strings.Cut(entry, ":")
		for form := range strings.SplitSeq(forms, ",") {
			bases[form] = base
		}
	}
	return bases
}
