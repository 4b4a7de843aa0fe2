// Package layout knows what is where in a site directory: its folders, the names of
// its files, its three collections, its lock and its takedown list.
package layout
