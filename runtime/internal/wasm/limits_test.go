package wasm

import (
	"testing"

	"github.com/airlock/airlock/internal/limittest"
)

func TestLimitsAreAsDocumented(t *testing.T) {
	limittest.Pin(t, "module.shares", fewestShares)
	limittest.Pin(t, "module.functions", maxFuncs)
	limittest.Pin(t, "module.types", maxTypes)
	limittest.Pin(t, "module.types", maxGlobals)
	limittest.Pin(t, "module.types", maxExports)
	limittest.Pin(t, "module.imports", maxImports)
	limittest.Pin(t, "module.arity", maxArity)
	limittest.Pin(t, "module.type-values", maxTypeValues)
	limittest.Pin(t, "module.locals", maxLocals)
	limittest.Pin(t, "module.tables", maxTables)
	limittest.Pin(t, "module.table-entries", maxTableEntries)
	limittest.Pin(t, "module.segments", maxSegments)
	limittest.Pin(t, "module.custom", maxCustom)
}
