"""Speed, memory and driving quality, beside the peers. See docs/performance.md."""
