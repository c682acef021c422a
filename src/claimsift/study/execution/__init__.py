"""Plan a study's fits, run each one once, and train the model that it keeps."""
