"""Label Studio's labelling configs, task data and results."""
