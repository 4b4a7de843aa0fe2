module sitewarc

go 1.26.0
