package sdk_test

import (
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

func assumes(statement string) abi.Result { return abi.Result{Assumptions: []string{statement}} }

func TestStatementsThatConflict(t *testing.T) {
	for _, pair := range [][2]string{
		{"The market grows 5% a year.", "the market grows 12 percent a year"},
		{"Sales in 2024 were $1.5 million.", "Sales in 2024 were $2,000,000."},
		{"Sales were 5 in 2024", "Sales were 6 in 2024"},
		{"The bridge was built in 1931.", "The bridge was built in 1932."},
		{"Prices include VAT.", "Prices don't include VAT."},
		{"The price includes tax", "I assume that the price excludes tax"},
		{"The cache is enabled", "The cache is disabled"},
		{"The currency is USD.", "The currency is EUR."},
		{"region: north", "Region: south"},
		{"The Go version is 1.25.1", "The Go version is 1.26.0"},
		{"市场规模为50亿元。", "市场规模约为80亿元。"},
		{"年增长率5%", "假设年增长率12％"},
		{"价格含税", "价格不含税"},
		{"计价货币是美元", "计价货币是人民币"},
		{"仓库有库存", "仓库没有库存"},
	} {
		got := sdk.Conflicts(assumes("The sky is blue."), assumes(pair[0]), assumes(pair[1]))
		if len(got) != 1 || got[0].Results != [2]int{1, 2} {
			t.Errorf("%q gave %v", pair, got)
		}
	}
}

func TestStatementsThatDoNot(t *testing.T) {
	for _, pair := range [][2]string{
		{"Sales were $1.5 million.", "Sales were $1,500,000."},
		{"Sales in 2023 were 5.", "Sales in 2024 were 6."},
		{"Sales were 5 in 2023.", "Sales were 5 in 2024."},
		{"Sales rose in 2023.", "Sales rose in 2024."},
		{"Sales in France were 5.", "Sales in Spain were 6."},
		{"The trip is 5 km.", "The trip is 3.1 miles."},
		{"The service is fast.", "The service is cheap."},
		{"The database is Postgres.", "The database is Postgres Server."},
		{"The port is not 80.", "The port is not 443."},
		{"Page 3 has errors.", "Page 4 has errors."},
		{"The bug is on line 3.", "The bug is on line 40."},
		{"The file has 30 lines.", "The file has 40 lines."},
		{"Found 3 bugs.", "Found 4 bugs."},
		{"Is the port 80?", "Is the port 443?"},
		{"The owner is Ann. The owner is Bo.", "The owner is Bo."},
		{"市场规模为1.2亿元", "市场规模为12000万元"},
		{"北京的人口是2100万", "上海的人口是2400万"},
		{"增长非常快", "增长快"},
		{"答案是3", "答案是4"},
	} {
		if got := sdk.Conflicts(assumes(pair[0]), assumes(pair[1])); len(got) > 0 {
			t.Errorf("%q gave %v", pair, got)
		}
	}
}

func TestConclusionsAreComparedWithAssumptions(t *testing.T) {
	found := abi.Result{Conclusion: "I checked 3 shops. The rent is 900 euros. Parking is free."}
	failed := abi.Result{Status: abi.Failed, Conclusion: "Parking is not free."}
	got := sdk.Conflicts(found, abi.Result{Conclusion: "I checked 4 shops."}, failed, assumes("The rent is 700 euros"))
	if len(got) != 1 || got[0].String() != `"The rent is 900 euros" against "The rent is 700 euros"` {
		t.Errorf("got %v", got)
	}
}
