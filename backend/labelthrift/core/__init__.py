"""What every other package shares: errors, limits, logs, hashes, tasks, tokens and offsets."""
