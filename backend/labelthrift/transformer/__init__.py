"""Fine-tune a transformer that needs no labelthrift to run, and run one to score it."""
