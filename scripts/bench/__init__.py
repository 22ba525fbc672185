"""Speed, memory and time to quality, beside the peers: `make bench`."""
