module sitewarc

go 1.26.0

require (
	github.com/klauspost/compress v1.20.5 // indirect
	golang.org/x/net v0.65.0 // indirect
	golang.org/x/text v0.45.0 // indirect
)
