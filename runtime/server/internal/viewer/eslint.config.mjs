import { createRequire } from "node:module";

// .ci/check-viewer installs the packages outside the repository, and names the place in NODE_PATH.
const require = createRequire(import.meta.url);

const markupSinks = [
	"innerHTML",
	"outerHTML",
	"insertAdjacentHTML",
	"setHTMLUnsafe",
	"createContextualFragment",
	"srcdoc",
	"write",
];

export default [
	require("@eslint/js").configs.recommended,
	{
		languageOptions: { globals: require("globals").browser },
		rules: {
			eqeqeq: "error",
			"no-eval": "error",
			"no-implied-eval": "error",
			"no-new-func": "error",
			"no-var": "error",
			"prefer-const": "error",
			"no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property, message: "Text stays text." }))],
		},
	},
];
