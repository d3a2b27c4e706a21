"""A problem at fixed sizes: entry by entry, in exact numbers, and in floating point."""
