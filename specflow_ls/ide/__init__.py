"""Editor features, a file each: text and offsets in, plain values out. Knows nothing of LSP."""
