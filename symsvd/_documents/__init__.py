"""From the record to one format-neutral document, and from that to each format."""
