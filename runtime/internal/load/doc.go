// Package load holds the server's load benchmark, which docs/load.md describes.
package load
