// Package load holds the server's load benchmark, which docs/performance.md describes.
package load
