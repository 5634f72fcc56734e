"""Which files belong to the library: roots, what is left out, scans and uploads."""
